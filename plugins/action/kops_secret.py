from __future__ import annotations

from ..plugin_utils.action import OperationAction

# isort: split
import base64
import json
import os
from pathlib import Path

from ..module_utils._ansible.operation import plain
from ..module_utils._common.data import Json
from ..modules.kops_secret import OPERATION


class ActionModule(OperationAction):
    operation = OPERATION

    def arguments(self, task_vars: Json) -> Json:
        arguments = super().arguments(task_vars)
        # As text, it is masked as a whole. Otherwise each of its words and digits would be, all over the result.
        if isinstance(arguments.get("content"), (dict, list)):
            arguments["content"] = json.dumps(plain(arguments["content"]), sort_keys=True)
        if arguments.get("src") is not None and arguments.get("content_base64") is None:
            real = self._loader.get_real_file(self._find_needle("files", os.path.expanduser(arguments.pop("src"))))
            try:
                arguments["content_base64"] = base64.b64encode(Path(real).read_bytes()).decode()
            finally:
                self._loader.cleanup_tmp_file(real)
        return arguments
