"""Appends each task's result to the file that TASK_RESULTS names."""

import json
import os

from ansible.plugins.callback import CallbackBase


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "recorder"

    def _record(self, result, failed):
        with open(os.environ["TASK_RESULTS"], "a") as file:
            print(json.dumps({**result._result, "failed": failed}, default=str), file=file)

    def v2_runner_on_ok(self, result):
        self._record(result, failed=False)

    def v2_runner_on_failed(self, result, ignore_errors=False):
        self._record(result, failed=True)
