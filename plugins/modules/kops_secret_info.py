#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_secret_info
short_description: List the secrets of kOps clusters
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Lists the secrets in the state store. Their values are read only with O(reveal).
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
options:
  cluster:
    description: The cluster's name. If omitted, all clusters of the store are read.
    type: str
  name:
    description: Return only the secrets of this name, such as V(dockerconfig).
    type: str
  reveal:
    description: Also return the values. Set C(no_log) on the task too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Find the clusters that have registry credentials
  kopsible.kops.kops_secret_info:
    state_store: s3://kops-state
    name: dockerconfig
  register: found
"""

RETURN = r"""
secrets:
  description:
    - In order, each with C(cluster) and C(name).
    - With O(reveal), also C(content_base64) and C(content), which is null if the value is not UTF-8 text.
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
from ..module_utils._operations.keys.info import secret_info

OPERATION = Operation(
    {**CONNECTION, "cluster": option("str"), "name": option("str"), "reveal": option("bool", default=False)},
    secret_info,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
