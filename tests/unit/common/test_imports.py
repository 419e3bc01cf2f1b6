import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

from ansible_collections.kopsible.kops.plugins.module_utils._ansible.operation import Operation
from ansible_collections.kopsible.kops.plugins.module_utils._operations.task import Task

# The package waits at its start, so that the other thread reaches its part first.
PACKAGE = "import time, gate\ngate.entered.set()\ntime.sleep(0.2)\nREADY = 1\nfrom .part import VALUE\n"


def test_threads_may_enter_one_package_by_different_modules(tmp_path, monkeypatch):
    (tmp_path / "library").mkdir()
    (tmp_path / "library/__init__.py").write_text(PACKAGE)
    (tmp_path / "library/part.py").write_text("from . import READY\nVALUE = 7\n")
    entered = threading.Event()
    monkeypatch.setitem(sys.modules, "gate", SimpleNamespace(entered=entered))
    monkeypatch.syspath_prepend(tmp_path)

    def by_package():
        import library

        return library.VALUE

    def by_part():
        entered.wait()
        from library.part import VALUE

        return VALUE

    def run(task):
        with ThreadPoolExecutor() as pool:
            return {"values": [each.result() for each in [pool.submit(by_part), pool.submit(by_package)]]}

    assert Operation({}, run).execute(Task({}), print)["values"] == [7, 7]
