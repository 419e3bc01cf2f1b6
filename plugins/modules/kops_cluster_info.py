#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_cluster_info
short_description: Read the specs of one kOps cluster or of all in a state store
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Reads the state store only, all clusters side by side. A cluster that does not exist gives an empty list.
  - What may be secret reads C((redacted)). M(kopsible.kops.kops_cluster) takes that to mean the stored value.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
options:
  name:
    description: The cluster's name. If omitted, all clusters of the store are read.
    type: str
  completed:
    description: Return in C(spec) the spec with all its defaults, as it was last applied.
    type: bool
    default: false
  reveal:
    description: Also return what may be secret, such as the content of files. Set C(no_log) on the task too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read all clusters
  kopsible.kops.kops_cluster_info:
    state_store: s3://kops-state
  register: store

- name: Check each one for drift
  kopsible.kops.kops_cluster:
    state_store: s3://kops-state
    definition: "{{ item.definition }}"
  check_mode: true
  loop: "{{ store.clusters }}"
  loop_control:
    label: "{{ item.name }}"
"""

RETURN = r"""
clusters:
  description: In order of name.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The cluster's name.
      type: str
    cloud:
      description: Its cloud provider.
      type: str
    kubernetes_version:
      description: The version in the stored spec.
      type: str
    applied:
      description: Whether it was ever provisioned.
      type: bool
    deletion_protection:
      description: Whether deleting it is refused.
      type: bool
    instance_groups:
      description: The names of its groups.
      type: list
      elements: str
    spec:
      description: The Cluster's spec. With O(completed), it is null for a cluster that was never applied.
      type: dict
    definition:
      description:
        - The stored manifest, for the option of that name in M(kopsible.kops.kops_cluster).
        - The Cluster comes first, then its groups, SSH keys and other objects.
      type: list
      elements: dict
unreadable:
  description:
    - The clusters that could not be read, each with C(name) and C(message). Each is a warning too.
    - If the task names such a cluster, it fails instead.
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, option
from ..module_utils._operations.fleet.spec_info import cluster_info

OPERATION = Operation(
    {
        **CONNECTION,
        "name": option("str"),
        "completed": option("bool", default=False),
        "reveal": option("bool", default=False),
    },
    cluster_info,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
