#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_keypair_info
short_description: Read the certificates of kOps clusters, and when they expire
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Lists every keypair of every keyset in the state store, also the distrusted ones.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
options:
  cluster:
    description: The cluster's name. If omitted, all clusters of the store are read.
    type: str
  name:
    description: Return only the keyset of this name, such as V(kubernetes-ca).
    type: str
  reveal:
    description: Also return the private keys. Set C(no_log) on the task too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the certificates of all clusters
  kopsible.kops.kops_keypair_info:
    state_store: s3://kops-state
  register: found

- name: Show those in use that expire within a year
  ansible.builtin.debug:
    msg: "{{ found.keypairs | selectattr('primary') | selectattr('days_left', '<', 365) }}"
"""

RETURN = r"""
keypairs:
  description:
    - In order of cluster and keyset, the oldest first.
    - Each with C(cluster), C(keyset), C(id), C(primary), C(trusted), C(distrusted_at) and C(has_private_key).
    - C(certificate) is PEM text, and comes with C(subject), C(issuer), C(not_before), C(not_after) and C(days_left).
    - C(private_key) is there only with O(reveal).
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
from ..module_utils._operations.keys.info import keypair_info

OPERATION = Operation(
    {**CONNECTION, "cluster": option("str"), "name": option("str"), "reveal": option("bool", default=False)},
    keypair_info,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
