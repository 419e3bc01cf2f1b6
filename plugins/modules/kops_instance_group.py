#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_instance_group
short_description: Create, change or remove one instance group of a kOps cluster
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Give the group as a manifest (O(src), O(template) or O(definition)), inline (O(name) and O(spec)), or in the
    short form (O(name) with O(min_size) and so on), which changes only the fields that it names. With O(name) alone,
    the stored group is applied.
  - It converges the group's own resources, and whatever else its change calls for, such as an IAM role or the
    autoscaler's list of groups.
  - Other changes that are pending in the cluster are left alone, and listed in RV(plan). If the group's change cannot
    be parted from them, as when the cluster's spec was stored but not applied, the task is refused.
  - Nodes are drained before the group is removed, or shrunk below the number that run. A failed drain keeps the node.
  - Running instances are not replaced. RV(in_place) says what they take up, and RV(needs_roll) whether they must go.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.approval
  - kopsible.kops.common.lease
  - kopsible.kops.common.manifest
  - kopsible.kops.common.plan
  - kopsible.kops.common.writes
  - kopsible.kops.kubernetes
  - kopsible.kops.kubernetes.drain
options:
  cluster:
    description: The cluster's name. A manifest may bring it in the label C(kops.k8s.io/cluster).
    type: str
  name:
    description: The group's name. A manifest brings its own.
    type: str
  state:
    description: A group that holds an etcd member cannot be removed.
    type: str
    choices: [present, absent]
    default: present
  spec:
    description: The whole C(spec) of a v1alpha2 InstanceGroup. Keys match whatever their case or underscores.
    type: dict
  role:
    description: The role of a new group. If omitted, V(Node).
    type: str
    choices: [Node, APIServer, Bastion]
  machine_type:
    description: The machine type. If omitted, a new group gets a small one.
    type: str
  image:
    description: The machine image. If omitted, a new group gets the channel's.
    type: str
  min_size:
    description: The least number of instances. If omitted, a new group gets two workers, or one of another role.
    type: int
  max_size:
    description: The greatest number of instances. If omitted, a new group gets at least O(min_size).
    type: int
  subnets:
    description: Names of the cluster's subnets. If omitted, a new group gets all that suit it, within O(zones).
    type: list
    elements: str
  zones:
    description:
      - The group's zones. Without O(subnets), the group moves to the subnets of these zones.
      - If omitted, a new group on Google Cloud gets those of the other groups.
    type: list
    elements: str
  node_labels:
    description: The nodes' labels. They replace the stored ones, except the one that names the group.
    type: dict
  taints:
    description: The nodes' taints, such as V(batch=true:NoSchedule). They replace the stored ones.
    type: list
    elements: str
  set:
    description:
      - Further fields of the group's spec, as a map from path to value, such as C(rootVolumeSize) or
        C(kubelet.maxPods). They apply after the other options.
      - Paths are those of a v1alpha2 manifest. The index C([*]) means every entry of a list. A value replaces what
        was there.
      - With only O(set) or O(unset), the group must exist.
    type: dict
  unset:
    description: Paths of fields to remove from the group's spec before O(set) applies, which gives them their defaults.
    type: list
    elements: str
"""

EXAMPLES = r"""
- name: Add a group for batch jobs
  kopsible.kops.kops_instance_group:
    state_store: s3://kops-state
    cluster: demo.k8s.local
    name: batch
    machine_type: m5.large
    min_size: 2
    max_size: 5
    taints: [batch=true:NoSchedule]

- name: Change one field, and return another to its default
  kopsible.kops.kops_instance_group:
    state_store: s3://kops-state
    cluster: demo.k8s.local
    name: batch
    set: {kubelet.maxPods: 50}
    unset: [rootVolumeSize]

- name: Apply a group's manifest
  kopsible.kops.kops_instance_group:
    state_store: s3://kops-state
    src: gpu-nodes.yaml

- name: Drain and remove a group
  kopsible.kops.kops_instance_group:
    state_store: s3://kops-state
    cluster: demo.k8s.local
    name: batch
    state: absent
"""

RETURN = r"""
summary:
  description: The changes as Markdown for a pull request, in at most 40 lines. The task prints it if there are any.
  returned: success
  type: str
cluster:
  description: The cluster's name.
  returned: success
  type: str
name:
  description: The group's name.
  returned: success
  type: str
plan:
  description:
    - What was done, or in check mode what would be, as M(kopsible.kops.kops_cluster) returns it.
    - Its C(skipped) holds the cluster's other pending changes.
  returned: success
  type: dict
plan_digest:
  description: Identifies the intended changes.
  returned: success
  type: str
needs_roll:
  description: The groups whose instances these changes outdate, each with a list of reasons.
  returned: success
  type: dict
in_place:
  description: By group, how many running C(instances) change in place, and in which C(fields).
  returned: success and O(state=present)
  type: dict
  sample: {"nodes": {"instances": 3, "fields": ["nodeLabels.tier", "tags.team"]}}
spared_instances:
  description: The IDs of the instances that were outdated, and that these changes make up to date again.
  returned: success and O(state=present)
  type: list
  elements: str
outdated_instances:
  description: For the groups in RV(needs_roll) and RV(waiting_groups), how many instances these changes outdate.
  returned: success and O(state=present)
  type: dict
  sample: {"nodes": 3}
waiting_groups:
  description: The groups of workers that wait for the control plane to be upgraded.
  returned: success
  type: list
  elements: str
drained:
  description: The instances that were drained and ended, or in check mode would be, each with C(id) and C(group).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, DRAIN, KUBERNETES, LEASE, MANIFEST, PLAN, option
from ..module_utils._operations.clusters.instance_group import manage_instance_group

OPERATION = Operation(
    {
        **CONNECTION,
        **DRAIN,
        **KUBERNETES,
        **LEASE,
        **MANIFEST,
        **PLAN,
        "cluster": option("str"),
        "name": option("str"),
        "state": option("str", choices=["present", "absent"], default="present"),
        "spec": option("dict"),
        "role": option("str", choices=["Node", "APIServer", "Bastion"]),
        "machine_type": option("str"),
        "image": option("str"),
        "min_size": option("int"),
        "max_size": option("int"),
        "subnets": option("list", elements="str"),
        "zones": option("list", elements="str"),
        "node_labels": option("dict"),
        "taints": option("list", elements="str"),
        "set": option("dict"),
        "unset": option("list", elements="str"),
    },
    manage_instance_group,
    {
        "mutually_exclusive": [("src", "template", "definition", "spec")],
        "required_one_of": [("name", "src", "template", "definition")],
    },
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
