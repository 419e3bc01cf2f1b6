#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_state_store
short_description: Create the bucket of a kOps state store
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Makes sure that the bucket of O(state_store) exists, and that it is private, versioned and encrypted.
  - A bucket's own KMS key stays. On an S3-compatible store, only versioning is set.
  - A C(file://) store needs no bucket. No module deletes one, as it holds the clusters' keys and backups.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.writes
options:
  location:
    description:
      - The region of a new bucket.
      - If omitted, on S3 the region of O(aws) or of the profile, or else V(us-east-1); on Cloud Storage V(US).
    type: str
  project:
    description: The Google Cloud project of a new bucket.
    type: str
  update:
    description:
      - Whether to correct the settings of a bucket that already holds files. That ends all public access to it.
      - With V(false), such a bucket needs no permission beyond listing the store.
    type: bool
    default: true
"""

EXAMPLES = r"""
- name: Create a state store
  kopsible.kops.kops_state_store:
    state_store: s3://example-kops-state
    location: eu-west-1
"""

RETURN = r"""
summary:
  description: The changes as Markdown for a pull request, in at most 40 lines. The task prints it if there are any.
  returned: success
  type: str
state_store:
  description: The store's address.
  returned: success
  type: str
created:
  description: Whether the bucket is new, or in check mode would be.
  returned: success
  type: bool
enabled:
  description: Which of V(private), V(versioned) and V(encrypted) were turned on, or in check mode would be.
  returned: success
  type: list
  elements: str
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, option
from ..module_utils._operations.state_store import manage_state_store

OPERATION = Operation(
    {**CONNECTION, "location": option("str"), "project": option("str"), "update": option("bool", default=True)},
    manage_state_store,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
