#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_upgrade_info
short_description: Find what kOps clusters can be upgraded to, and what would block that
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Finds newer versions and images in each cluster's channel, as C(kops upgrade cluster) does.
  - Lists what stands in the way. That is an API in use that the new version removes, a field or feature gate that it
    refuses, or a disruption budget that allows no eviction.
  - To upgrade, put the version and the images into the spec, and run the C(kopsible.kops.cluster) role.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
  - kopsible.kops.kubernetes
options:
  name:
    description: The cluster's name. The task fails if it is not stored. By default, all that are stored.
    type: str
  channel:
    description: The name or URL of a channel to ask instead of each cluster's C(spec.channel).
    type: str
  kubernetes_version:
    description: The version to find images and blockers for. By default, the newest that the channel recommends.
    type: str
  cloud_only:
    description: Do not use the Kubernetes API. Only the blockers in the spec are found then.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Look for upgrades in the whole store
  kopsible.kops.kops_upgrade_info:
    state_store: s3://kops-state
  register: upgrades

- name: Name the clusters that have an upgrade with nothing in its way
  ansible.builtin.debug:
    msg: >-
      {{ upgrades.clusters | selectattr('target_version') | rejectattr('blockers') | rejectattr('unchecked')
         | map(attribute='name') | list }}
"""

RETURN = r"""
clusters:
  description: In order of name.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The cluster's name.
      type: str
    cloud:
      description: Its provider.
      type: str
    kubernetes_version:
      description: The version in the stored spec.
      type: str
    kops_version:
      description: The release of kOps that it was last applied as, or null.
      type: str
    channel:
      description: The channel that was asked.
      type: str
    latest_patch:
      description: The newest patch of its minor version. It is the cluster's own if the channel has no newer one.
      type: str
    next_version:
      description: The recommended version of the next minor version, or null.
      type: str
    target_version:
      description:
        - The version that the images and blockers are for, or null if the cluster has it already.
        - It is O(kubernetes_version), or else the next version, or else the latest patch.
      type: str
    images:
      description:
        - By group, the C(current) image and the C(recommended) one, where that is newer.
        - A group with an image of your own is left out.
      type: dict
    newer_kops_version:
      description: A newer release of kOps that the channel recommends or the collection knows, or null.
      type: str
    blockers:
      description:
        - Each with C(name), C(resource) and C(message).
        - The names are V(spec-refused), V(setting-removed), V(api-removed) and V(eviction-blocked).
      type: list
      elements: dict
    unchecked:
      description: By the name of a blocker, why it could not be looked for, such as an API that does not answer.
      type: dict
unreadable:
  description: Without O(name), the clusters whose spec or channel cannot be read, each with C(name) and C(message).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, KUBERNETES, option
from ..module_utils._operations.upgrades.info import upgrade_info

OPERATION = Operation(
    {
        **CONNECTION,
        **KUBERNETES,
        "name": option("str"),
        "channel": option("str"),
        "kubernetes_version": option("str"),
        "cloud_only": option("bool", default=False),
    },
    upgrade_info,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
