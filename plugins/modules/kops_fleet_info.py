#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_fleet_info
short_description: Check all the kOps clusters of a state store side by side
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Reports each cluster's drift, health, versions, pending rolls, certificate expiry, last etcd backup, images,
    upgrade advice and last change.
  - A broken cluster, or a check that fails, is reported and hides no other. Neither fails the task.
  - The playbook C(kopsible.kops.fleet_report) writes the result as JSON and as an HTML page, for one store or several.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
options:
  clusters:
    description: The names of the clusters to check. By default, all that are stored.
    type: list
    elements: str
  checks:
    description:
      - What to find out. V(drift) asks the cloud, V(health) also the Kubernetes API, and V(upgrade) also the channel.
        The others read only the store.
    type: list
    elements: str
    choices: [drift, health, certificates, backups, upgrade, images, last_change]
    default: [drift, health, certificates, backups, upgrade, images, last_change]
  api_servers:
    description: By a cluster's name, another address for its Kubernetes API, such as that of a tunnel.
    type: dict
    default: {}
  expiry_days:
    description: A certificate with fewer days left is a warning.
    type: int
    default: 90
  max_backup_age:
    description: An etcd cluster whose last backup is more seconds old is a warning.
    type: int
    default: 7200
  parallel:
    description: How many clusters to check at once.
    type: int
    default: 8
"""

EXAMPLES = r"""
- name: Check every cluster for drift
  kopsible.kops.kops_fleet_info:
    state_store: s3://kops-state
    checks: [drift]
  register: fleet

- name: Name those that need attention
  ansible.builtin.debug:
    msg: "{{ fleet.clusters | rejectattr('status', 'eq', 'ok') | map(attribute='name') }}"
"""

RETURN = r"""
state_store:
  description: The store that was read.
  returned: success
  type: str
checked_at:
  description: When the checks ended, in UTC.
  returned: success
  type: str
summary:
  description: How many clusters are C(ok), C(warning), C(critical) and C(unreadable).
  returned: success
  type: dict
clusters:
  description:
    - In order of name. A check's result is null if it was not asked for, if it failed, or if the cluster has never been
      applied.
  returned: success
  type: list
  elements: dict
  contains:
    name:
      description: The cluster's name.
      type: str
    state_store:
      description: The store that holds it.
      type: str
    cloud:
      description: Its provider.
      type: str
    applied:
      description: Whether it has ever been provisioned.
      type: bool
    kubernetes_version:
      description: The version in the stored spec.
      type: str
    kops_version:
      description: The version of kOps that it was last applied as.
      type: str
    status:
      description: The worst level among the findings, V(critical) or V(warning), or else V(ok).
      type: str
    findings:
      description: What needs attention, the worst first, each with C(level), C(check) and C(message).
      type: list
      elements: dict
    drift:
      description:
        - The C(changes) that applying the stored spec would make, each with C(action), C(kind), C(name) and the
          names of its C(fields). C(needs_roll) lists the groups that they would outdate.
      type: dict
    health:
      description:
        - Whether it is C(healthy), the C(failures), the number of C(instances) and how many are C(ready).
        - C(kubelet_versions) counts the nodes by version, and C(pending_rolls) the outdated instances by group.
      type: dict
    certificates:
      description: The primary one of each C(keyset), with C(not_after) and C(days_left), the first to expire first.
      type: list
      elements: dict
    backups:
      description: For each C(etcd) cluster, the last backup's C(taken_at) and C(age) in seconds. Null if there is none.
      type: list
      elements: dict
    upgrade:
      description:
        - The advice of M(kopsible.kops.kops_upgrade_info), such as C(latest_patch), C(next_version), newer C(images)
          and C(blockers).
      type: dict
    images:
      description: By group, its image. Null for a group that leaves the choice to kOps.
      type: dict
    last_change:
      description:
        - The newest record of the history, with C(revision), C(time), C(action), C(outcome), C(reason) and so on.
        - Null if the cluster has no history.
      type: dict
    errors:
      description: By check, why it failed.
      type: dict
unreadable:
  description: The clusters whose spec is broken, or named and absent, each with C(name), C(state_store) and C(message).
  returned: success
  type: list
  elements: dict
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, option
from ..module_utils._operations.fleet.checks import CHECKS
from ..module_utils._operations.fleet.report import fleet_info

OPERATION = Operation(
    {
        **CONNECTION,
        "clusters": option("list", elements="str"),
        "checks": option("list", elements="str", choices=list(CHECKS), default=list(CHECKS)),
        "api_servers": option("dict", default={}),
        "expiry_days": option("int", default=90),
        "max_backup_age": option("int", default=7200),
        "parallel": option("int", default=8),
    },
    fleet_info,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
