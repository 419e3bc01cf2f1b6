#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_assets
short_description: Copy a cluster's files and images into its mirrors
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Copies what M(kopsible.kops.kops_assets_info) lists to C(spec.assets.fileRepository) and
    C(spec.assets.containerRegistry), unless it is there. Each copy is checked against its digest. Nothing is deleted.
  - Describe the cluster as for M(kopsible.kops.kops_cluster). Its spec is not stored or applied.
  - Run it on a machine that reaches the public sources, the mirrors and the cloud's API.
  - Registry logins come from Docker's C(config.json), which E(DOCKER_CONFIG) can point to.
requirements:
  - crane, from go-containerregistry, if there are images to copy
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.manifest
  - kopsible.kops.common.writes
  - kopsible.kops.assets
  - kopsible.kops.short_form
options:
  file_destination:
    description:
      - The C(s3://) or C(gs://) address, or the folder's absolute path, that C(spec.assets.fileRepository) serves.
      - It is not needed if that is an address of Amazon S3 or Cloud Storage.
    type: str
  replace_images:
    description:
      - Also copy an image whose tag in the mirror points to another digest than at the source.
      - Every cluster that uses the mirror gets the new image with its next apply.
    type: bool
    default: false
  crane_binary:
    description: The program that copies images.
    type: path
    default: crane
"""

EXAMPLES = r"""
- name: Fill the mirrors that the manifest names
  kopsible.kops.kops_assets:
    state_store: s3://kops-state
    src: cluster.yaml
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: success
  type: str
files:
  description: The nodes' programs for each architecture, the add-ons' CRD bundles and the channel.
  returned: success
  type: list
  elements: dict
  contains:
    source:
      description: The URL that it is published under.
      type: str
    mirror:
      description: Its URL under C(spec.assets.fileRepository), or null.
      type: str
    digest:
      description: The checksum of its content, such as C(sha256:3b1f...).
      type: str
images:
  description: The container images.
  returned: success
  type: list
  elements: dict
  contains:
    source:
      description: The name that it is published under.
      type: str
    mirror:
      description: Its name under C(spec.assets.containerRegistry) or C(containerProxy), or null.
      type: str
    digest:
      description: The source's digest, which covers every architecture. It is null if the registry gave none.
      type: str
copied:
  description: The entries of RV(files) and RV(images) that were copied, or in check mode would be.
  returned: success, and when some copies fail
  type: list
  elements: dict
"""

from ..module_utils._ansible.description import DESCRIPTION, ONE_DESCRIPTION
from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, option
from ..module_utils._operations.assets.mirroring import mirror_assets

OPERATION = Operation(
    {
        **CONNECTION,
        **DESCRIPTION,
        "file_destination": option("str"),
        "replace_images": option("bool", default=False),
        "crane_binary": option("path", default="crane"),
    },
    mirror_assets,
    ONE_DESCRIPTION,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
