from __future__ import annotations

from ..plugin_utils.action import OperationAction

# isort: split
from ..modules.kops_backup import OPERATION


class ActionModule(OperationAction):
    operation = OPERATION
