#!/usr/bin/python
# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
module: kops_etcd_backup_info
short_description: List the backups of a kOps cluster's etcd
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Lists the finished backups that etcd-manager has stored. It reads only the store, and also finds those of a
    deleted cluster.
  - It does not download them. The role C(kopsible.kops.restore) in check mode tells whether one is whole.
extends_documentation_fragment:
  - kopsible.kops.common
  - kopsible.kops.common.reads
options:
  name:
    description: The cluster's name.
    type: str
    required: true
  etcd_cluster:
    description: List only this etcd cluster's backups, such as those of V(main).
    type: str
"""

EXAMPLES = r"""
- name: List the backups of etcd
  kopsible.kops.kops_etcd_backup_info:
    state_store: s3://kops-state
    name: demo.k8s.local
    etcd_cluster: main
  register: found
"""

RETURN = r"""
name:
  description: The cluster's name.
  returned: success
  type: str
backups:
  description: The backups, newest first.
  returned: success
  type: list
  elements: dict
  contains:
    etcd_cluster:
      description: The etcd cluster, such as V(main) or V(events).
      type: str
    name:
      description: The backup's name.
      type: str
      sample: 2026-03-01T14:15:02Z-000042
    time:
      description: When it was taken, in UTC.
      type: str
    size:
      description: The size of the compressed snapshot, in bytes.
      type: int
    etcd_version:
      description: The version of etcd that made it. It is null if the backup's description is damaged.
      type: str
"""

from ..module_utils._ansible.operation import Operation
from ..module_utils._ansible.options import CONNECTION, option
from ..module_utils._operations.restore.backups import etcd_backup_info

OPERATION = Operation(
    {**CONNECTION, "name": option("str", required=True), "etcd_cluster": option("str")}, etcd_backup_info
)


def main() -> None:
    OPERATION.main()


if __name__ == "__main__":
    main()
