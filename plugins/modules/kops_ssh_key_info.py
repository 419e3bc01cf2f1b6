#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_ssh_key_info
short_description: List the public SSH keys of kOps clusters
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Lists the keys in the state store, which new instances let in.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
options:
  cluster:
    description: The cluster's name. If omitted, all clusters of the store are read.
    type: str
"""

EXAMPLES = r"""
- name: Read the keys of all clusters
  kopsible.kops.kops_ssh_key_info:
    state_store: s3://kops-state
  register: found
"""

RETURN = r"""
ssh_keys:
  description: Each with C(cluster), C(public_key) and its MD5 C(fingerprint).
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
from ..module_utils._operations.keys.info import ssh_key_info

OPERATION = Operation({**CONNECTION, "cluster": option("str")}, ssh_key_info)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
