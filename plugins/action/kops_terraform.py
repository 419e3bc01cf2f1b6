from __future__ import annotations

from ..plugin_utils.action import OperationAction

# isort: split
from ..modules.kops_terraform import OPERATION


class ActionModule(OperationAction):
    operation = OPERATION
