#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_cluster
short_description: Create, change or delete a kOps cluster
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Stores a cluster's spec and makes the cloud and the state store match it, as kOps 1.36.2 would.
  - Give the cluster as a manifest (O(src), O(template) or O(definition)), inline (O(name), O(spec) and
    O(instance_groups)), or in the short form (O(name), O(zones) and so on).
  - With O(name) alone, the stored spec is applied.
  - A manifest and O(spec) describe the whole cluster. The short form changes only what it names, so on a stored
    cluster it needs no O(zones), and an option that is omitted or null keeps its stored value. To return to a default,
    name it, or use O(unset).
  - In a stored cluster, O(zones) and the options for workers mean the groups named C(nodes-<zone>), or else C(nodes),
    or else the only group of workers or equal ones in different zones. Other groups stay as they are.
  - Running instances are not replaced. They take up tags, node labels, taints other than C(NoExecute), security groups
    and metadata options in place, as RV(in_place) says. RV(needs_roll) says which groups must boot differently.
  - Nodes are drained before their group is removed, or shrunk below the number that run.
  - A Kubernetes upgrade goes in stages. Workers keep what they boot from until the whole control plane runs the new
    version; see RV(waiting_groups). The C(kopsible.kops.cluster) role goes through all the stages.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.approval
  - kopsible.kops.common.lease
  - kopsible.kops.common.manifest
  - kopsible.kops.common.plan
  - kopsible.kops.common.writes
  - kopsible.kops.kubernetes
  - kopsible.kops.kubernetes.drain
  - kopsible.kops.short_form
options:
  name:
    description: The cluster's name. A manifest brings its own.
    type: str
  state:
    description:
      - V(absent) removes what the cluster owns and what its controllers created, and then the stored spec.
      - It is refused if the task describes only a part of the cluster, even an empty one such as
        C(instance_groups=[]).
        M(kopsible.kops.kops_instance_group) removes a group.
    type: str
    choices: [present, absent]
    default: present
  spec:
    description:
      - The C(spec) of a v1alpha2 Cluster. Keys match whatever their case or underscores.
      - It replaces the whole stored spec. O(set) changes single fields.
    type: dict
  instance_groups:
    description:
      - The groups, each with C(name) and C(spec), or as a whole InstanceGroup document.
      - A stored group that the task omits stays, and is listed in RV(omitted_groups).
    type: list
    elements: dict
  revision:
    description:
      - Apply the spec of this record of M(kopsible.kops.kops_history_info), through all the usual checks.
      - It takes O(name) and no other description of the cluster. A group that was added since stays, unless
        O(purge_instance_groups) is set.
    type: int
  kops_version:
    description:
      - The release of kOps to apply the cluster as. The built-in engine knows V(1.36.0), V(1.36.1) and V(1.36.2).
      - Without it, a cluster keeps the release that last applied it, and a new one gets the newest.
      - After a move to another release, every group needs a roll. Going back also takes O(allow_kops_downgrade).
      - With O(engine=kops), it must be the version of O(kops_binary).
    type: str
  target:
    description:
      - V(terraform) stores the spec, keys and secrets, and writes the rest to O(out) for Terraform or OpenTofu.
        It changes no cloud resource, and works for AWS and Google Cloud.
      - From then on Terraform owns the cluster, and a direct apply or delete is the risk C(owned-by-terraform).
      - Without it, the cluster is applied directly. V(direct) does the same, and also ends Terraform's ownership.
    type: str
    choices: [direct, terraform]
  out:
    description:
      - With O(target=terraform), the folder for C(kubernetes.tf) and its data files. Each cluster needs its own.
      - Your own files in it stay as they are. For a cluster that was applied directly, it also gets C(imports.tf).
    type: path
  purge_instance_groups:
    description: Remove the stored groups that the task omits, after draining their nodes.
    type: bool
    default: false
  deletion_protection:
    description:
      - While this is on, O(state=absent) is refused. It is kept in the state store; leave it out to keep it as it is.
      - Turn it off with O(state=present), in a task of its own.
    type: bool
  warn_if_waiting:
    description: Whether to warn of RV(waiting_groups). Turn it off if the next tasks go on with the upgrade.
    type: bool
    default: true
  look_if_unchanged:
    description:
      - If nothing changes, also ask the Kubernetes API, for RV(settled_status).
      - That is quicker than further tasks, which the role then leaves out.
    type: bool
    default: false
  purge_data:
    description:
      - With O(state=absent), also delete the workloads' volumes and etcd's snapshots.
      - In a versioned bucket, also erase the old versions of the cluster's files, which hold its private keys.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Create a cluster in three zones
  kopsible.kops.kops_cluster:
    state_store: s3://kops-state
    name: demo.k8s.local
    cloud: aws
    zones: [eu-west-1a, eu-west-1b, eu-west-1c]
    control_plane_count: 3
    node_count: 6

- name: Plan a change
  kopsible.kops.kops_cluster:
    state_store: s3://kops-state
    src: cluster.yaml
  check_mode: true
  diff: true
  register: planned

- name: Apply that plan and no other
  kopsible.kops.kops_cluster:
    state_store: s3://kops-state
    src: cluster.yaml
    plan_digest: "{{ planned.plan_digest }}"

- name: Delete the cluster
  kopsible.kops.kops_cluster:
    state_store: s3://kops-state
    name: demo.k8s.local
    state: absent
"""

RETURN = r"""
summary:
  description: The changes as Markdown for a pull request, in at most 40 lines. The task prints it if there are any.
  returned: success
  type: str
name:
  description: The cluster's name.
  returned: success
  type: str
plan:
  description: What was done, or in check mode what would be.
  returned: success
  type: dict
  contains:
    summary:
      description: How many changes C(create), C(update) and C(delete).
      type: dict
    changes:
      description:
        - Each with C(action), C(kind), C(name) and C(fields), a list of C(field), C(before) and C(after).
        - The content of a new generated file is only in the diff.
      type: list
      elements: dict
    skipped:
      description: Changes that were held back, in the same form.
      type: list
      elements: dict
    delegated:
      description: With O(target=terraform), what applying the output will change, in the same form.
      returned: when Terraform has something to do
      type: list
      elements: dict
    kept:
      description: What stays although it is no longer wanted, each with C(kind), C(name) and C(reason).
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
  description: Identifies the intended changes. New keys, IDs yet unknown and autoscaled capacity do not affect it.
  returned: success
  type: str
needs_roll:
  description: The groups whose instances these changes outdate, each with a list of reasons.
  returned: success
  type: dict
  sample: {"nodes": ["launch-template nodes.demo.k8s.local: InstanceType"]}
omitted_groups:
  description: The stored groups that the task does not mention.
  returned: success and O(state=present)
  type: list
  elements: str
in_place:
  description:
    - By group, how many running C(instances) change in place, and in which C(fields).
    - Labels and taints that cannot be set yet, as the Kubernetes API does not answer, are in RV(plan.skipped).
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
  description:
    - The groups of workers that wait for the control plane to be upgraded. Their changes are in RV(plan.skipped).
    - Roll the control plane, and then run the task again.
  returned: success and O(state=present)
  type: list
  elements: str
drained:
  description: The instances that were drained and ended, or in check mode would be, each with C(id) and C(group).
  returned: success and O(state=present)
  type: list
  elements: dict
settled_status:
  description: What M(kopsible.kops.kops_status_info) would return.
  returned: with O(look_if_unchanged) and the built-in engine, if the cluster is healthy and needs no roll
  type: dict
needs_second_pass:
  description: Whether nodes must know addresses that Terraform has yet to make, so that the task must run again then.
  returned: success and O(target=terraform)
  type: bool
apply_first:
  description: The Terraform addresses to apply, each as a C(-target), before the second pass.
  returned: success and O(target=terraform)
  type: list
  elements: str
  sample: [aws_lb.api-demo-k8s-local]
done:
  description: The changes that were made before one failed.
  returned: when a change fails
  type: list
  elements: str
"""

from ..module_utils._ansible.description import DESCRIPTION
from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, DRAIN, KUBERNETES, LEASE, PLAN, option
from ..module_utils._operations.clusters.cluster import manage_cluster

OPERATION = Operation(
    {
        **CONNECTION,
        **DESCRIPTION,
        **DRAIN,
        **KUBERNETES,
        **LEASE,
        **PLAN,
        "state": option("str", choices=["present", "absent"], default="present"),
        "revision": option("int"),
        "target": option("str", choices=["direct", "terraform"]),
        "out": option("path"),
        "deletion_protection": option("bool"),
        "purge_data": option("bool", default=False),
        "look_if_unchanged": option("bool", default=False),
        "warn_if_waiting": option("bool", default=True),
    },
    manage_cluster,
    {
        "mutually_exclusive": [
            ("src", "template", "definition", "spec", "revision"),
            ("src", "template", "definition", "instance_groups", "revision"),
        ],
        "required_one_of": [("name", "src", "template", "definition")],
    },
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
