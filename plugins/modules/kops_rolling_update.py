#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_rolling_update
short_description: Replace a kOps cluster's outdated instances
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Replaces the instances that must boot differently to fit their group, that are detached, or whose node has the
    annotation C(kops.k8s.io/needs-update).
  - Bastions go first, then the control plane one node at a time, then API servers, then workers. The spec's
    C(rollingUpdate) settings and the cluster's PodDisruptionBudgets set the pace.
  - A failed drain or an unhealthy replacement stops the roll. After any interruption, run the task again to finish.
  - Check mode lists each instance with its reasons, and warns of disruption budgets that would block the roll.
  - A roll that would evict a pod without a controller is refused unless it is approved. Check mode names the pod.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.lease
  - kopsible.kops.common.writes
  - kopsible.kops.kubernetes
  - kopsible.kops.kubernetes.drain
options:
  name:
    description: The cluster's name.
    type: str
    required: true
  instance_groups:
    description: Roll only these groups. An empty list means none.
    type: list
    elements: str
  roles:
    description: Roll only groups of these roles, which are V(Bastion), V(ControlPlane), V(APIServer) and V(Node).
    type: list
    elements: str
  exclude_instance_groups:
    description: Leave these groups alone.
    type: list
    elements: str
  exclude_roles:
    description: Leave the groups of these roles alone.
    type: list
    elements: str
  instances:
    description:
      - Replace only these, by ID or node name, even if they are up to date or their group has
        C(drainAndTerminate) off.
      - One that no longer exists gives a warning, so that the task can run again.
    type: list
    elements: str
  boot_ahead:
    description:
      - For a roll in steps, the IDs of the instances that later tasks will name in O(instances).
      - Their groups surge now, as far as C(maxSurge) allows, and the task does not wait for those extra instances.
    type: list
    elements: str
  plan_digest:
    description:
      - The digest that this module returned in check mode. It approves that roll with its risks, also for a run that
        finishes it after an interruption.
      - Or the digest that M(kopsible.kops.kops_cluster) has just applied. Then only the instances that its plan
        outdated and those in O(approved_instances) are replaced. The rest is in RV(remaining).
      - With any other digest, or after somebody has changed the cluster, the task fails and writes nothing.
    type: str
  approved_instances:
    description: With a cluster's O(plan_digest), the IDs of instances that needed an update already and may go too.
    type: list
    elements: str
  allow_risks:
    description:
      - The names of the risks that the roll may take. With V(unmanaged-pod-evicted), it evicts pods that have no
        controller and are not annotated as safe to evict.
    type: list
    elements: str
  force:
    description: Also replace the instances that are up to date.
    type: bool
    default: false
  cloud_only:
    description:
      - Do not use the Kubernetes API. Nothing is drained, and a replacement counts as good once it has started.
      - This causes downtime. It is for a cluster whose API is down.
    type: bool
    default: false
  parallel_groups:
    description: How many groups may be draining, or short of nodes, at once. It does not apply to the control plane.
    type: int
    default: 1
  max_nodes:
    description: Replace at most this many instances, not counting those in warm pools. The rest is in RV(remaining).
    type: int
  max_duration:
    description:
      - After this many seconds, start on no further instance. The rest is in RV(remaining).
      - Those that are already draining or detached are finished, and their replacements awaited, which takes longer.
    type: float
  deadline:
    description:
      - A clock time in quotes, such as V(05:30) or V(2030-01-31T05:30+01:00). No drain starts that is not expected to
        end by then. The rest is in RV(remaining).
      - Without an offset, it is in the time zone of the machine that runs the task. Without a date, it is the nearest
        such time, which may have passed up to 12 hours ago.
    type: str
  soak_time:
    description: Seconds that each group must stay healthy after its first replacement, before any other drain starts.
    type: float
    default: 0
  health_timeout:
    description: Seconds that the roll may wait at a stretch for replacements, or for the cluster to be healthy.
    type: float
    default: 900
  control_plane_stable_time:
    description: Seconds that a new control-plane node must stay healthy before the next one is touched.
    type: float
    default: 10
  lifecycle_overrides:
    description:
      - Where the cloud does not replace instances itself, as on OpenStack, the roll applies the stored spec to do so.
        Give the overrides that you give to M(kopsible.kops.kops_cluster).
    type: dict
"""

EXAMPLES = r"""
- name: Replace whatever is outdated
  kopsible.kops.kops_rolling_update:
    state_store: s3://kops-state
    name: demo.k8s.local

- name: Roll workers for an hour, two groups at a time
  kopsible.kops.kops_rolling_update:
    state_store: s3://kops-state
    name: demo.k8s.local
    roles: [Node]
    parallel_groups: 2
    max_duration: 3600
  register: roll

- name: Replace one instance
  kopsible.kops.kops_rolling_update:
    state_store: s3://kops-state
    name: demo.k8s.local
    instances: [i-0123456789abcdef0]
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
replaced:
  description:
    - The instances that were terminated, or in check mode would be.
    - Each has C(id), C(group), C(role), C(node) and a list of C(reasons). One in a warm pool also has C(warm).
    - C(replacement) has the C(id) and C(node) of the instance that took its place. It is null in check mode, or if
      there is none yet.
  returned: success, or when the roll stops midway
  type: list
  elements: dict
remaining:
  description: The selected instances that are still to be replaced, in the same form.
  returned: success, or when the roll stops midway
  type: list
  elements: dict
finished:
  description: Whether no selected instance is left. A roll that stops at a limit or at O(deadline) also warns.
  returned: success, or when the roll stops midway
  type: bool
restored:
  description: The nodes that stay, and from which an interrupted run's taint or cordon was removed.
  returned: success, or when the roll stops midway
  type: list
  elements: str
plan:
  description: The roll's C(risks) and C(needs_approval), as M(kopsible.kops.kops_cluster) returns them.
  returned: success, or when the roll is not approved or stops midway
  type: dict
plan_digest:
  description: Identifies the roll and its risks. Autoscaling does not change it.
  returned: success, or when the roll is not approved or stops midway
  type: str
blocked_pods:
  description: The pods that did not leave, each with C(pod), C(node) and the C(budgets) that refused its eviction.
  returned: when a drain fails
  type: list
  elements: dict
findings:
  description: The likely causes, as M(kopsible.kops.kops_diagnosis_info) reports them.
  returned: after waiting for health in vain
  type: list
  elements: dict
failures:
  description: What was not healthy, as M(kopsible.kops.kops_status_info) reports it.
  returned: when O(health_timeout) passes
  type: list
  elements: dict
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import APPROVAL, CONNECTION, DRAIN, KUBERNETES, LEASE, option
from ..module_utils._operations.running.roll import rolling_update

OPERATION = Operation(
    {
        **APPROVAL,
        **CONNECTION,
        **DRAIN,
        **KUBERNETES,
        **LEASE,
        "name": option("str", required=True),
        "instance_groups": option("list", elements="str"),
        "roles": option("list", elements="str"),
        "exclude_instance_groups": option("list", elements="str"),
        "exclude_roles": option("list", elements="str"),
        "instances": option("list", elements="str"),
        "approved_instances": option("list", elements="str"),
        "boot_ahead": option("list", elements="str"),
        "force": option("bool", default=False),
        "cloud_only": option("bool", default=False),
        "parallel_groups": option("int", default=1),
        "max_nodes": option("int"),
        "max_duration": option("float"),
        "deadline": option("str"),
        "soak_time": option("float", default=0),
        "health_timeout": option("float", default=900),
        "control_plane_stable_time": option("float", default=10),
        "lifecycle_overrides": option("dict"),
    },
    rolling_update,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
