#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_secret
short_description: Store or remove a secret of a kOps cluster
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - It changes only the state store. The C(cluster) role then applies the change, and rolls what needs it.
  - No result or diff shows the value.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.approval
  - kopsible.kops.common.lease
  - kopsible.kops.common.writes
  - kopsible.kops.keys
options:
  name:
    description:
      - V(dockerconfig) holds the nodes' registry credentials, V(encryptionconfig) the keys for data in etcd, and
        V(ciliumpassword) Cilium's IPsec keys. These are checked. Any other secret is stored as it is.
    type: str
    required: true
  state:
    description: A secret that the spec of an applied cluster needs is removed only with approval or O(force).
    type: str
    choices: [present, absent]
    default: present
  content:
    description: The value as text. A dictionary is stored as JSON.
    type: str
  content_base64:
    description: The value in base64, for one that is not text.
    type: str
  src:
    description: A file on the controller, found as M(ansible.builtin.copy) finds it. It may be in a vault.
    type: path
  force:
    description:
      - Also remove a secret that is needed, or store an V(encryptionconfig) without the key that data is written with
        today. Such data can then no longer be read.
      - It is the same as V(encryption-dropped) and V(secret-removed) in O(allow_risks).
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Give the nodes registry credentials
  kopsible.kops.kops_secret:
    state_store: s3://kops-state
    cluster: demo.k8s.local
    name: dockerconfig
    src: docker-config.json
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
name:
  description: The secret's name.
  returned: success
  type: str
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import APPROVAL, CONNECTION, LEASE, option
from ..module_utils._operations.keys.secret import manage_secret

OPERATION = Operation(
    {
        **CONNECTION,
        **LEASE,
        "cluster": option("str", required=True),
        **APPROVAL,
        "name": option("str", required=True),
        "state": option("str", choices=["present", "absent"], default="present"),
        "content": option("str", no_log=True),
        "content_base64": option("str", no_log=True),
        "src": option("path"),
        "force": option("bool", default=False),
    },
    manage_secret,
    {
        "mutually_exclusive": [("content", "content_base64", "src")],
        "required_if": [("state", "present", ("content", "content_base64", "src"), True)],
    },
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
