#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_instance_group_info
short_description: Read the instance groups of kOps clusters
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Reads the state store only. M(kopsible.kops.kops_status_info) lists the instances that run.
  - What may be secret reads C((redacted)). M(kopsible.kops.kops_instance_group) takes that to mean the stored value.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
options:
  cluster:
    description: The cluster's name. If omitted, all clusters of the store are read.
    type: str
  name:
    description: Return only the groups of this name.
    type: str
  reveal:
    description: Also return what may be secret, such as the content of files. Set C(no_log) on the task too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read a cluster's groups
  kopsible.kops.kops_instance_group_info:
    state_store: s3://kops-state
    cluster: demo.k8s.local
  register: found
"""

RETURN = r"""
instance_groups:
  description:
    - In order of cluster and name, each with C(cluster), C(name), C(role) and C(spec).
    - C(definition) is the whole document, for the option of that name in M(kopsible.kops.kops_instance_group).
  returned: success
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
from ..module_utils._operations.fleet.spec_info import instance_group_info

OPERATION = Operation(
    {**CONNECTION, "cluster": option("str"), "name": option("str"), "reveal": option("bool", default=False)},
    instance_group_info,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
