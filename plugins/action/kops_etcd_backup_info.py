from __future__ import annotations

from ..plugin_utils.action import OperationAction

# isort: split
from ..modules.kops_etcd_backup_info import OPERATION


class ActionModule(OperationAction):
    operation = OPERATION
