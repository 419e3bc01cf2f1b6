#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_manifest_info
short_description: Read Kubernetes objects
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Returns the objects of one kind, and says which of them are not ready.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
  - kopsible.kops.kubernetes
  - kopsible.kops.kube_login
options:
  kind:
    description: Such as V(Deployment). A custom kind that is not installed gives no objects and a warning.
    type: str
    required: true
  api_version:
    description: The kind's group and version, such as V(apps/v1).
    type: str
    default: v1
  name:
    description: The name of one object.
    type: str
  namespace:
    description:
      - By default all namespaces are listed.
      - With O(name) the default is the namespace of the kubeconfig's context, or else V(default).
    type: str
  label_selectors:
    description: Conditions that must all hold, such as V(app=web).
    type: list
    elements: str
  field_selectors:
    description: Conditions that must all hold, such as V(status.phase=Running).
    type: list
    elements: str
  show_secrets:
    description:
      - Return the values of Secrets and of environment variables, and whatever else reads C((redacted)).
      - Set C(no_log) on the task too.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the shop's deployments
  kopsible.kops.kops_manifest_info:
    state_store: s3://kops-state
    cluster: demo.k8s.local
    api_version: apps/v1
    kind: Deployment
    namespace: shop
  register: deployments
"""

RETURN = r"""
resources:
  description: The objects, without C(metadata.managedFields). Empty if there is none.
  returned: success
  type: list
  elements: dict
not_ready:
  description: Those that M(kopsible.kops.kops_manifest) would wait for, each with C(kind), C(name) and C(reason).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._ansible.kube_options import LOGIN, LOGIN_RULES
from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import option
from ..module_utils._operations.objects.manifest_info import find_objects

_SELECTORS = ("label_selectors", "field_selectors")

OPERATION = Operation(
    {
        **LOGIN,
        **{name: option("list", elements="str") for name in _SELECTORS},
        "kind": option("str", required=True),
        "api_version": option("str", default="v1"),
        "name": option("str"),
        "namespace": option("str"),
        "show_secrets": option("bool", default=False),
    },
    find_objects,
    LOGIN_RULES | {"mutually_exclusive": [*LOGIN_RULES["mutually_exclusive"], *(("name", one) for one in _SELECTORS)]},
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
