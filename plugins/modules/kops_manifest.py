#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_manifest
short_description: Apply or delete Kubernetes objects
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Applies objects of any kind by server-side apply, in an order that works, and can wait until they are ready.
  - Every object first goes through the server's dry run. If one is malformed or rejected there, nothing is written.
  - Each file or text may have 8 MiB, 200,000 keys and values and 64 levels, counting each YAML alias in full.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.writes
  - kopsible.kops.common.approval
  - kopsible.kops.kubernetes
  - kopsible.kops.kube_login
options:
  definition:
    description: YAML or JSON text with any number of documents, an object, or a list of either.
    type: raw
  src:
    description:
      - Files or folders on the controller, found as M(ansible.builtin.copy) finds its source. They may be in a vault.
      - Of a folder, the files that end in C(.yaml), C(.yml) or C(.json) are read, in upper or lower case.
    type: list
    elements: path
  template:
    description:
      - Jinja templates or folders on the controller, found as M(ansible.builtin.template) finds its source.
      - Of a folder, the files that end in C(.j2) are read too.
    type: list
    elements: path
  recursive:
    description: Also read the folders inside those of O(src) and O(template).
    type: bool
    default: false
  state:
    description:
      - V(absent) deletes the objects in reverse order, and with O(set) all of the set's members.
    type: str
    choices: [present, absent]
    default: present
  namespace:
    description: For objects that name none. By default that of the kubeconfig's context, or else V(default).
    type: str
  set:
    description:
      - A name for these objects together. An object that was applied under this name and is no longer given is deleted.
      - A namespace or CRD is kept while it holds anything that is not deleted with it.
      - Pruning a claim, volume, snapshot, namespace or CRD is the risk V(data-pruned), which needs approval. So is any
        pruning while a file is empty.
    type: str
  set_namespace:
    description: The existing namespace in which a ConfigMap records the set. It is part of the set's identity.
    type: str
    default: kube-system
  field_manager:
    description: The owner of the applied fields. Tasks that each apply a part of one object need a name each.
    type: str
    default: kopsible
  force_conflicts:
    description: Take over fields that another manager owns, and objects that are in another set.
    type: bool
    default: false
  recreate:
    description:
      - Delete and create an object whose change touches an immutable field.
      - What depends on it goes too, such as a claim's volume or a CRD's objects. That is the risk V(data-pruned).
    type: bool
    default: false
  retry_timeout:
    description: Seconds to keep trying an object whose kind, namespace or webhook is not there yet.
    type: float
    default: 120
  wait:
    description: Wait until the objects are ready, and the deleted ones are gone.
    type: bool
    default: false
  wait_timeout:
    description: Seconds that each such wait may take.
    type: float
    default: 300
  wait_conditions:
    description:
      - 'With O(wait), the condition that must be true for objects of a kind, such as V({Certificate: Ready}).'
      - Without it, a custom resource that reports no condition counts as ready.
    type: dict
"""

EXAMPLES = r"""
- name: Apply a folder, prune what has left it, and wait
  kopsible.kops.kops_manifest:
    state_store: s3://kops-state
    cluster: demo.k8s.local
    src: shop/
    set: shop
    wait: true

- name: Apply a template to another cluster
  kopsible.kops.kops_manifest:
    kubeconfig: ~/.kube/config
    context: staging
    namespace: shop
    template: ingress.yaml.j2

- name: Delete everything in the set
  kopsible.kops.kops_manifest:
    state_store: s3://kops-state
    cluster: demo.k8s.local
    set: shop
    state: absent
"""

RETURN = r"""
summary:
  description: The changes as Markdown for a pull request, in at most 40 lines. The task prints it if there are any.
  returned: success
  type: str
plan:
  description: What was done, or in check mode what would be.
  returned: unless the task was refused
  type: dict
  contains:
    summary:
      description: How many changes C(create), C(update), C(recreate) and C(delete).
      type: dict
    changes:
      description:
        - Each with C(action), C(kind), C(name) and C(fields), a list of C(field), C(before) and C(after).
        - The content of a new object is only in the diff.
      type: list
      elements: dict
    skipped:
      description: The changes that a failure prevented, in the same form.
      type: list
      elements: dict
    kept:
      description: What has left the set but stays, each with C(kind), C(name) and C(reason).
      type: list
      elements: dict
    risks:
      description:
        - What can go wrong, gravest first. Each has a stable C(name), C(resource), C(message) and C(needs_approval).
      type: list
      elements: dict
    needs_approval:
      description: Whether a risk still needs O(allow_risks) or O(plan_digest). Only check mode succeeds then.
      type: bool
plan_digest:
  description: Identifies the intended changes.
  returned: unless the task was refused
  type: str
objects:
  description:
    - The objects in the order given, and then the pruned ones.
    - Each with C(api_version), C(kind), C(namespace), C(name), C(uid) and C(action), which is C(none) if unchanged.
  returned: unless the task was refused
  type: list
  elements: dict
not_ready:
  description: The objects that a wait gave up on, each with C(kind), C(name) and C(reason).
  returned: when a wait fails
  type: list
  elements: dict
"""

from ..module_utils._ansible.kube_options import LOGIN, LOGIN_RULES
from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import APPROVAL, option
from ..module_utils._operations.objects.manifest import manage_manifests

OPERATION = Operation(
    {
        **LOGIN,
        **APPROVAL,
        "definition": option("raw"),
        "src": option("list", elements="path"),
        "template": option("list", elements="path"),
        "recursive": option("bool", default=False),
        "state": option("str", choices=["present", "absent"], default="present"),
        "namespace": option("str"),
        "set": option("str"),
        "set_namespace": option("str", default="kube-system"),
        "field_manager": option("str", default="kopsible"),
        "force_conflicts": option("bool", default=False),
        "recreate": option("bool", default=False),
        "retry_timeout": option("float", default=120),
        "wait": option("bool", default=False),
        "wait_timeout": option("float", default=300),
        "wait_conditions": option("dict"),
    },
    manage_manifests,
    {**LOGIN_RULES, "required_one_of": [("definition", "src", "template", "set")]},
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
