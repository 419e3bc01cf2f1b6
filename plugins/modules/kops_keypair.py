#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_keypair
short_description: Add, promote or distrust the keypairs of a kOps cluster
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - It changes only the state store. The C(cluster) role then applies the change, and rolls what needs it.
  - O(id), O(certificate) or O(private_key) names one keypair. One that is given and not yet stored is added.
  - It refuses to promote a keypair that an instance may not trust, and to distrust one that an instance may use.
  - The C(rotate_keys) role takes keysets through a whole rotation.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.approval
  - kopsible.kops.common.lease
  - kopsible.kops.common.writes
  - kopsible.kops.keys
  - kopsible.kops.kubernetes
options:
  name:
    description: The keysets, such as V(kubernetes-ca) or V(service-account). V(all) means all that are stored.
    type: list
    elements: str
    required: true
  state:
    description:
      - V(present) adds the given keypair. With none, it generates the first one. The first one is the primary.
      - V(staged) adds the given keypair. With none, it generates a successor to the primary, unless one is waiting.
      - V(primary) promotes the named keypair, or else the newest successor.
      - V(distrusted) distrusts the named keypair, or else those that are older than the primary and have a private key.
      - V(trusted) trusts the named keypair again. No other state does that.
    type: str
    choices: [present, staged, primary, distrusted, trusted]
    default: present
  id:
    description: The ID of a stored keypair, in quotes, as M(kopsible.kops.kops_keypair_info) lists it.
    type: str
  certificate:
    description: Your own CA's certificate as PEM text. Of a chain, the first counts. Alone, it is only trusted.
    type: str
  private_key:
    description: Its key as PEM text, without a password. Given alone, it gets a self-signed certificate.
    type: str
  min_interval:
    description:
      - With O(state=staged), generate nothing for a keyset whose last rotation is unfinished, or whose former primary
        was distrusted less than this many hours ago.
    type: float
  lifecycle_overrides:
    description: As given to M(kopsible.kops.kops_cluster). They count in the check that the stored keys are applied.
    type: dict
  force:
    description:
      - Promote or distrust whatever the instances hold, as for a rollback. This can lock out nodes, and you.
      - Also generate a self-signed successor for a CA that another authority issued.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Bring your own CA, before the first apply
  kopsible.kops.kops_keypair:
    state_store: s3://kops-state
    cluster: demo.k8s.local
    name: kubernetes-ca
    certificate: "{{ lookup('ansible.builtin.file', 'ca.crt') }}"
    private_key: "{{ lookup('ansible.builtin.file', 'ca.key') }}"

- name: Stage a successor in every keyset
  kopsible.kops.kops_keypair:
    state_store: s3://kops-state
    cluster: demo.k8s.local
    name: all
    state: staged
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
keypairs:
  description:
    - Those of the named keysets after the change, as M(kopsible.kops.kops_keypair_info) describes them.
    - In check mode, a generated one is only an example.
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import APPROVAL, CONNECTION, KUBERNETES, LEASE, option
from ..module_utils._operations.keys.keypair import manage_keypairs

OPERATION = Operation(
    {
        **CONNECTION,
        **KUBERNETES,
        **LEASE,
        "cluster": option("str", required=True),
        **APPROVAL,
        "name": option("list", elements="str", required=True),
        "state": option("str", choices=["present", "staged", "primary", "distrusted", "trusted"], default="present"),
        "id": option("str"),
        "certificate": option("str"),
        "private_key": option("str", no_log=True),
        "min_interval": option("float"),
        "lifecycle_overrides": option("dict"),
        "force": option("bool", default=False),
    },
    manage_keypairs,
    {"mutually_exclusive": [("id", "certificate"), ("id", "private_key")]},
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
