"""On macOS a forked process crashes when it looks up a proxy or a name."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import sys
from unittest import mock
import ansible.plugins.action
with mock.patch.object(sys, "platform", sys.argv[1]):
    from ansible_collections.kopsible.kops.plugins.module_utils._common import processes
from ansible_collections.kopsible.kops.plugins.plugin_utils.action import OperationAction
action = mock.Mock(**{"_connection.transport": "local", "_connection.become": None, "_task.async_val": 0})
action._templar.template = str
with mock.patch("os.cpu_count", return_value=2):
    print(OperationAction._is_this_process(action, {}), processes.usable_processes())
"""


@pytest.mark.parametrize(("platform", "expected"), [("linux", "True 2"), ("darwin", "False 1")])
def test_on_macos_tasks_run_as_modules_and_nothing_forks(platform, expected):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, platform], env=variables, capture_output=True, text=True, check=False
    )
    assert done.stdout.strip() == expected, done.stderr
