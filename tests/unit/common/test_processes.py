import os
import subprocess
import sys

import pytest

# In a process of its own, as the test's has threads.
SCRIPT = """
import logging, os, sys
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._common.log import log
from ansible_collections.kopsible.kops.plugins.module_utils._common.processes import in_processes
log.addHandler(logging.StreamHandler(sys.stdout))
def refuse(): raise KopsError("refused")
try:
    print(in_processes(lambda number: {work}, 3))
except KopsError as error:
    print(error)
try:
    print("left", os.wait())
except ChildProcessError:
    pass
"""


@pytest.mark.parametrize(
    ("work", "output"),
    [
        ("number == 2 and log.warning('100% heard') or number", "100% heard\n[0, 1, 2]"),
        ("number == 1 and refuse()", "refused"),
        ("refuse() if number == 0 else __import__('time').sleep(600)", "refused"),
        ("number and os._exit(9)", "A process of the task died. Check the machine's memory, and run it again."),
    ],
)
def test_results_warnings_and_failures_come_back_and_no_process_stays(work, output):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", SCRIPT.format(work=work)]
    assert subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout.strip() == output
