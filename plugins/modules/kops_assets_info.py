#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_assets_info
short_description: List the files and images that a cluster needs
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Lists what C(kops get assets) does, and also the CRD bundles and the channel, which the controller reads.
  - Describe the cluster as for M(kopsible.kops.kops_cluster). It need not be stored or applied.
  - The digests come from the public sources, so run it on a machine that reaches those and the cloud's API.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.manifest
  - kopsible.kops.common.reads
  - kopsible.kops.assets
  - kopsible.kops.short_form
"""

EXAMPLES = r"""
- name: List what the cluster downloads
  kopsible.kops.kops_assets_info:
    state_store: s3://kops-state
    src: cluster.yaml
  register: assets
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
"""

from ..module_utils._ansible.description import DESCRIPTION, ONE_DESCRIPTION
from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION
from ..module_utils._operations.assets.listing import assets_info

OPERATION = Operation({**CONNECTION, **DESCRIPTION}, assets_info, ONE_DESCRIPTION)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
