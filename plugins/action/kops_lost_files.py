from __future__ import annotations

from ..plugin_utils.action import OperationAction

# isort: split
from ..modules.kops_lost_files import OPERATION


class ActionModule(OperationAction):
    operation = OPERATION
