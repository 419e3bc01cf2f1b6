from __future__ import annotations

from ..plugin_utils.action import OperationAction

# isort: split
from ..module_utils._common.data import Json
from ..modules.kops_summary_info import OPERATION


class ActionModule(OperationAction):
    operation = OPERATION
    _supports_async = False

    def _is_this_process(self, task_vars: Json) -> bool:
        """It needs nothing of the host, and the results are here."""
        return True

    def _prints_summary(self, result: Json, task_vars: Json) -> bool:
        return True
