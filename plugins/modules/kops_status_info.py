#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_status_info
short_description: Tell whether a kOps cluster exists, is healthy and needs a rolling update
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Makes the checks of C(kops validate cluster), and checks each etcd member.
  - Lists the instances, and why each needs an update. That compares them with what was last applied.
  - It makes its own short-lived credentials from the state store, and reads no kubeconfig.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
  - kopsible.kops.kubernetes
options:
  name:
    description: The cluster's name.
    type: str
    required: true
  wait:
    description:
      - Wait until the cluster is healthy, and fail if it does not become so.
      - The wait ends early if the cloud cannot launch an instance for a reason that will not pass, such as a quota.
    type: bool
    default: false
  wait_timeout:
    description: How many seconds to wait.
    type: float
    default: 900
"""

EXAMPLES = r"""
- name: Wait for a new cluster
  kopsible.kops.kops_status_info:
    state_store: s3://kops-state
    name: demo.k8s.local
    wait: true
  register: status

- name: Show the instances that need an update
  ansible.builtin.debug:
    msg: "{{ status.instances | selectattr('needs_update') }}"
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: success
  type: str
exists:
  description: Whether the state store holds the cluster's spec.
  returned: success
  type: bool
healthy:
  description: Whether RV(failures) is empty.
  returned: success, or after waiting in vain
  type: bool
failures:
  description:
    - Each with C(kind), C(name), C(message), and the C(group) and C(instance) that it concerns, if any.
    - The kinds are Cluster, DNS, API, Etcd, InstanceGroup, Machine, Node and Pod.
  returned: success, or after waiting in vain
  type: list
  elements: dict
findings:
  description: The likely causes, as M(kopsible.kops.kops_diagnosis_info) reports them.
  returned: after waiting for health in vain
  type: list
  elements: dict
needs_update:
  description: Whether any instance does.
  returned: success
  type: bool
api_server:
  description: The address that was asked. It is null for a cluster that has not been applied.
  returned: success
  type: str
instance_groups:
  description:
    - By name, with C(role), C(min_size), C(max_size), C(target_size), and how many instances are C(ready) and how many
      C(needs_update).
  returned: success
  type: dict
instances:
  description:
    - With C(id), C(name), C(group), C(role), C(provider_id), C(zone), C(machine_type), C(private_ip) and C(public_ip).
    - C(state) is pending, running or warm, and C(detached) says whether a roll has taken it out of its group.
    - C(node), C(ready), C(cordoned) and C(kubelet_version) are from Kubernetes.
    - C(needs_update) comes with a list of C(reasons).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, KUBERNETES, option
from ..module_utils._operations.running.status import cluster_status

OPERATION = Operation(
    {
        **CONNECTION,
        **KUBERNETES,
        "name": option("str", required=True),
        "wait": option("bool", default=False),
        "wait_timeout": option("float", default=900),
    },
    cluster_status,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
