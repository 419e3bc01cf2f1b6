#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_terraform
short_description: Apply or destroy a cluster's Terraform output
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Runs C(init), C(plan) and C(apply) of OpenTofu or Terraform, on what M(kopsible.kops.kops_cluster) wrote with
    C(target=terraform). The program gets the task's credentials, and applies under the cluster's lease.
  - It refuses a state that lacks a running cluster. A plan that destroys a volume of etcd needs approval.
  - A O(plan_digest) that M(kopsible.kops.kops_cluster) has applied also covers this task, with all else in O(path).
  - Check mode runs C(init) and C(plan).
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
  path:
    description: The root module. It is the C(out) of M(kopsible.kops.kops_cluster), unless another module calls that.
    type: path
    required: true
  binary:
    description: The program, by its path or its name on C(PATH).
    type: path
    default: tofu
  state:
    description:
      - V(absent) destroys all that the state holds. It is refused while the cluster has deletion protection.
      - The spec and the keys stay, until M(kopsible.kops.kops_cluster) deletes them.
    type: str
    choices: [present, absent]
    default: present
  targets:
    description: Only these addresses, and what they need.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Write the cluster for Terraform
  kopsible.kops.kops_cluster:
    state_store: s3://kops-state
    src: cluster.yaml
    target: terraform
    out: terraform

- name: Apply the output
  kopsible.kops.kops_terraform:
    state_store: s3://kops-state
    name: demo.k8s.local
    path: terraform

- name: Destroy it
  kopsible.kops.kops_terraform:
    state_store: s3://kops-state
    name: demo.k8s.local
    path: terraform
    state: absent
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: success
  type: str
plan:
  description:
    - Terraform's plan, in the form that M(kopsible.kops.kops_cluster) gives. A change's C(name) is a Terraform address.
    - A replacement or an import is an C(update), with the field C(action). No values are shown.
  returned: success
  type: dict
plan_digest:
  description: Identifies the addresses and what happens to each.
  returned: success
  type: str
summary:
  description: The plan as Markdown.
  returned: success
  type: str
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import APPROVAL, CONNECTION, LEASE, option
from ..module_utils._operations.terraform.run import run_terraform

OPERATION = Operation(
    {
        **APPROVAL,
        **CONNECTION,
        **LEASE,
        "name": option("str", required=True),
        "path": option("path", required=True),
        "binary": option("path", default="tofu"),
        "state": option("str", choices=["present", "absent"], default="present"),
        "targets": option("list", elements="str"),
    },
    run_terraform,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
