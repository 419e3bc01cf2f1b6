#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_backup
short_description: Save a kOps cluster's store in an encrypted archive, or read it back
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - With O(dest), writes the cluster's spec, keys, secrets, history, generated files and newest etcd snapshots into one
    tar file, encrypted with L(age,https://age-encryption.org). It only reads the store, and waits for a run under way.
  - With O(src), reads such an archive back into an empty store, which may be another bucket. If the store still has the
    cluster, only lost keysets and secrets come back. See C(docs/lost-files.md).
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.approval
  - kopsible.kops.common.lease
  - kopsible.kops.common.writes
options:
  name:
    description: The cluster's name.
    type: str
    required: true
    aliases: [cluster]
  dest:
    description: The archive to write, on the host that runs the task. Only its owner can read it.
    type: path
  src:
    description: The archive to read back, on the host that runs the task.
    type: path
  passphrase:
    description: What encrypts and opens the archive. Give either this, or O(recipients) and O(identity).
    type: str
    aliases: [password]
  recipients:
    description:
      - The public keys to encrypt for, of age (C(age1...)) or of SSH. The job that saves then holds no secret.
    type: list
    elements: str
  identity:
    description: The private key of a recipient, as the text of its file. It opens O(src), or an existing O(dest).
    type: str
  snapshots:
    description: Whether to save the newest snapshot of each etcd cluster. The archive is made in memory.
    type: bool
    default: true
  force:
    description:
      - Write O(dest) afresh, whatever it holds.
      - Otherwise it is replaced only if it opens as an archive of this same cluster, and something has changed.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Save the cluster
  kopsible.kops.kops_backup:
    state_store: s3://kops-state
    name: demo.k8s.local
    dest: demo.tar.age
    passphrase: "{{ backup_passphrase }}"

- name: Bring back what the store has lost
  kopsible.kops.kops_backup:
    state_store: s3://kops-state
    name: demo.k8s.local
    src: demo.tar.age
    passphrase: "{{ backup_passphrase }}"
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: success
  type: str
dest:
  description: The archive's path.
  returned: with O(dest)
  type: str
files:
  description: The paths of the files in the archive.
  returned: success
  type: list
  elements: str
snapshots:
  description: The etcd snapshots among them.
  returned: with O(dest)
  type: list
  elements: str
plan:
  description: What was written, or in check mode would be, as M(kopsible.kops.kops_cluster) returns it.
  returned: with O(src)
  type: dict
plan_digest:
  description: Identifies these writes.
  returned: with O(src)
  type: str
summary:
  description: The same as Markdown.
  returned: with O(src)
  type: str
restored:
  description: The paths of the files that were brought back, or in check mode would be.
  returned: with O(src)
  type: list
  elements: str
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import APPROVAL, CONNECTION, LEASE, option
from ..module_utils._operations.recovery.backup import manage_backup

OPERATION = Operation(
    {
        **APPROVAL,
        **CONNECTION,
        **LEASE,
        "name": option("str", required=True, aliases=["cluster"]),
        "dest": option("path"),
        "src": option("path"),
        "passphrase": option("str", no_log=True, aliases=["password"]),
        "recipients": option("list", elements="str"),
        "identity": option("str", no_log=True),
        "snapshots": option("bool", default=True),
        "force": option("bool", default=False),
    },
    manage_backup,
    {"mutually_exclusive": [("src", "dest")], "required_one_of": [("src", "dest")]},
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
