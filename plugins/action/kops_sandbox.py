from __future__ import annotations

from ..plugin_utils.action import OperationAction

# isort: split
from ..module_utils._common.data import Json
from ..modules.kops_sandbox import OPERATION


class ActionModule(OperationAction):
    operation = OPERATION
    _supports_async = False

    def _is_this_process(self, task_vars: Json) -> bool:
        """The server's code is only on the controller."""
        return True
