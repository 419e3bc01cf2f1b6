#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_etcd_restore
short_description: Restore a kOps cluster's etcd from a backup
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Most users want the role C(kopsible.kops.restore), which runs this module and then rolls the workers.
  - It checks the backups, makes the volumes or the whole cluster if they are missing, orders etcd-manager to restore,
    and replaces the control plane's instances. The API is down meanwhile, and all changes since the backup are lost.
  - If volumes are lost while the etcd cluster C(main) keeps its quorum, its members are replaced and its data stays.
  - After any interruption, run the task again to finish. A restore that is done is not repeated.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.lease
  - kopsible.kops.common.writes
  - kopsible.kops.kubernetes
options:
  name:
    description: The cluster's name.
    type: str
    required: true
  backup:
    description:
      - A backup's name, V(latest), or a time such as V(2026-03-01T14:30:00Z) for the last backup up to then. A time
        without a zone is in UTC.
      - The other etcd clusters get their nearest backups.
      - Without it, the task only replaces members whose volumes are lost.
    type: str
  source:
    description:
      - Another cluster's folder, or a copy of one, to take the backups from, such as V(s3://replica/old.k8s.local).
      - A cluster that is only stored also gets the keys and secrets from there that it lacks.
    type: str
  force:
    description:
      - Restore even if this backup was restored already, if replacing members would do, or if the backup seems to be
        encrypted with a key that the cluster lacks.
    type: bool
    default: false
  plan_digest:
    description: The digest from check mode. It approves those backups and the risks, and the task fails on any others.
    type: str
  allow_risks:
    description: The risks that the task may take. V(cluster-not-in-cloud) lets it build a lost cluster again.
    type: list
    elements: str
  health_timeout:
    description: Seconds that the task may wait at a stretch for etcd-manager or for the control plane.
    type: float
    default: 1800
  lifecycle_overrides:
    description: For when the stored spec must be applied. Give those that you give to M(kopsible.kops.kops_cluster).
    type: dict
"""

EXAMPLES = r"""
- name: See how much a restore would lose
  kopsible.kops.kops_etcd_restore:
    state_store: s3://kops-state
    name: demo.k8s.local
    backup: latest
  check_mode: true
  register: preview
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: success
  type: str
summary:
  description: What is done and what is lost, in a few sentences.
  returned: success, or when the restore stops midway
  type: str
backups:
  description: The backups that are restored, as M(kopsible.kops.kops_etcd_backup_info) lists them.
  returned: success, or when the restore stops midway
  type: list
  elements: dict
lost_seconds:
  description: The age of the backup of C(main), or 0 if that is not restored.
  returned: success, or when the restore stops midway
  type: int
replaced_members:
  description: The members that get new volumes.
  returned: success, or when the restore stops midway
  type: list
  elements: str
  sample: [main/a]
workers:
  description: The IDs of the workers from before the restore, which the next rolling update replaces.
  returned: success
  type: list
  elements: str
plan:
  description: The C(risks) and C(needs_approval), as M(kopsible.kops.kops_cluster) returns them.
  returned: success, or when the restore is not approved or stops midway
  type: dict
plan_digest:
  description: Identifies the backups, the lost members and the risks.
  returned: success, or when the restore is not approved or stops midway
  type: str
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
from ..module_utils._ansible.options import APPROVAL, CONNECTION, KUBERNETES, LEASE, option
from ..module_utils._operations.restore.restore import restore_etcd

OPERATION = Operation(
    {
        **APPROVAL,
        **CONNECTION,
        **KUBERNETES,
        **LEASE,
        "name": option("str", required=True),
        "backup": option("str"),
        "source": option("str"),
        "force": option("bool", default=False),
        "health_timeout": option("float", default=1800),
        "lifecycle_overrides": option("dict"),
    },
    restore_etcd,
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
