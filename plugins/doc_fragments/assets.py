# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations


class ModuleDocFragment:
    DOCUMENTATION = r"""
options:
  name:
    description: The cluster's name. A manifest brings its own. With the name alone, the stored spec is used.
    type: str
  spec:
    description: The C(spec) of a v1alpha2 Cluster, as for M(kopsible.kops.kops_cluster).
    type: dict
  instance_groups:
    description: The groups, each with C(name) and C(spec), or as a whole InstanceGroup document.
    type: list
    elements: dict
  purge_instance_groups:
    description: Leave out the stored groups that the task omits. They are not removed.
    type: bool
    default: false
  kops_version:
    description:
      - The release of kOps whose files and images are meant. By default it is the cluster's own, or the newest.
      - It is required with O(engine=kops).
    type: str
"""
