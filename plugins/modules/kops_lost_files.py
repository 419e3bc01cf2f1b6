#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_lost_files
short_description: Bring back a kOps cluster's keys, secrets and specs from a bucket's old versions
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Lists the cluster's files that have old versions on S3, Cloud Storage or Swift, and brings back those that are lost.
    Check mode only lists them. The role C(kopsible.kops.recover_store) runs this module.
  - A file is lost if it is missing or unreadable, or if it is a keyset without the keypair that instances boot with. It
    gets its newest version that is sound.
  - What was deleted on purpose, such as a removed group, comes back only if O(files) names it.
  - See C(docs/lost-files.md).
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.approval
  - kopsible.kops.common.lease
  - kopsible.kops.common.writes
options:
  name:
    description: The cluster's name. Its whole folder may be gone.
    type: str
    required: true
    aliases: [cluster]
  files:
    description:
      - Bring back only these, even if they were deleted on purpose.
      - Each is a path as in RV(files), or a pattern with C(*).
      - A file that is intact stays as it is.
    type: list
    elements: str
  versions:
    description:
      - By path, the ID of the old version that a file is to have, even if it is intact. Quote each ID.
      - Overwriting an intact keyset or secret is the risk C(key-replaced).
      - With this or O(files), no other file comes back.
    type: dict
"""

EXAMPLES = r"""
- name: List what has old versions, and what would come back
  kopsible.kops.kops_lost_files:
    state_store: s3://kops-state
    name: demo.k8s.local
  check_mode: true
  register: lost

- name: Bring that back
  kopsible.kops.kops_lost_files:
    state_store: s3://kops-state
    name: demo.k8s.local
    plan_digest: "{{ lost.plan_digest }}"
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: success
  type: str
files:
  description: The keys, secrets and specs that have old versions, and any other file that comes back.
  returned: success
  type: list
  elements: dict
  contains:
    path:
      description: Its path in the cluster's folder, or the one that it would have without a C(keyStore) or the like.
      type: str
    kind:
      description: V(keyset), V(secret), V(ssh-key), V(spec), V(history), V(generated) or V(snapshot).
      type: str
    state:
      description: V(present), V(missing) or V(damaged), before the task.
      type: str
    versions:
      description: Its old versions, newest first, each with C(id) and the C(time) at which it was written.
      type: list
      elements: dict
    restored_version:
      description: The ID of the version that comes back, or null.
      type: str
    left_because:
      description: Why a file that is not present does not come back, or null.
      type: str
plan:
  description: What was written, or in check mode would be, as M(kopsible.kops.kops_cluster) returns it.
  returned: success
  type: dict
plan_digest:
  description: Identifies these writes.
  returned: success
  type: str
summary:
  description: The same as Markdown.
  returned: success
  type: str
restored:
  description: The paths of the files that were brought back, or in check mode would be.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import APPROVAL, CONNECTION, LEASE, option
from ..module_utils._operations.recovery.lost_files import recover_files

OPERATION = Operation(
    {
        **APPROVAL,
        **CONNECTION,
        **LEASE,
        "name": option("str", required=True, aliases=["cluster"]),
        "files": option("list", elements="str"),
        "versions": option("dict"),
    },
    recover_files,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
