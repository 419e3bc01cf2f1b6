#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_ssh_key
short_description: Store or remove a public SSH key of a kOps cluster
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - It changes only the state store. The C(cluster) role then applies the change, and rolls what needs it.
  - A manifest that holds SSH keys replaces the stored ones each time it is applied, so keep the keys in one place.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.approval
  - kopsible.kops.common.lease
  - kopsible.kops.common.writes
  - kopsible.kops.keys
options:
  public_key:
    description: The text of the key. Read a file with the P(ansible.builtin.file#lookup) lookup.
    type: str
    required: true
  state:
    description: Whether the key may log in.
    type: str
    choices: [present, absent]
    default: present
  exclusive:
    description: With O(state=present), remove all other keys. Instances on AWS and OpenStack take only one.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Replace the cluster's SSH key
  kopsible.kops.kops_ssh_key:
    state_store: s3://kops-state
    cluster: demo.k8s.local
    public_key: "{{ lookup('ansible.builtin.file', '~/.ssh/id_ed25519.pub') }}"
    exclusive: true
"""

RETURN = r"""
summary:
  description: The changes as Markdown for a pull request, in at most 40 lines. The task prints it if there are any.
  returned: success
  type: str
cluster:
  description: The cluster's name.
  returned: success
  type: str
plan:
  description: What was done, or in check mode what would be, as M(kopsible.kops.kops_cluster) returns it.
  returned: success
  type: dict
plan_digest:
  description: Identifies the intended changes.
  returned: success
  type: str
needs_roll:
  description: The groups that must roll for this change to take effect, each with a list of reasons.
  returned: success
  type: dict
fingerprint:
  description: The key's MD5 fingerprint.
  returned: success
  type: str
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import APPROVAL, CONNECTION, LEASE, option
from ..module_utils._operations.keys.ssh_key import manage_ssh_key

OPERATION = Operation(
    {
        **CONNECTION,
        **LEASE,
        "cluster": option("str", required=True),
        **APPROVAL,
        "public_key": option("str", required=True),
        "state": option("str", choices=["present", "absent"], default="present"),
        "exclusive": option("bool", default=False),
    },
    manage_ssh_key,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
