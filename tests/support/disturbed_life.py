"""Takes a cluster through its life under a fault, and compares each step's outcome with an undisturbed one's."""

import contextlib
import difflib
import os
import re
from dataclasses import dataclass

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control

from .life_cycle import STEPS

# `make faults` sets it.
THOROUGH = bool(os.environ.get("THOROUGH_FAULTS"))
# In any one step.
MOST_WRITES = 160


@dataclass
class Outcome:
    snapshot: list
    calls: int
    writes: int
    # How many of the last writes release the lease.
    last_of_lease: int


_UNDISTURBED = {}


def succeed(run):
    result = run.result()
    assert not result.get("failed"), result["msg"]
    return result


@contextlib.contextmanager
def recorded(record):
    """Counts a run under faults for the summary."""
    record("fault run", "started")
    yield
    record("fault run", "right")


def kill(start, at_write, **faults):
    """Kills a run at a write to the cloud, and returns whether it got that far."""
    control("faults", hold_at_write=at_write, **faults)
    run = start()
    while not control("wait_for_hold", timeout=0.1):
        if run.has_ended:
            succeed(run)
            return False
    run.kill()
    return True


class Life:
    def __init__(self, cloud, record):
        self.cloud, self._record = cloud, record
        self._snapshots, self._keys = cloud.snapshots(cloud.store), {}
        if cloud.store not in _UNDISTURBED:
            _UNDISTURBED[cloud.store] = self._undisturbed()
            control("reset")
        self.expected = _UNDISTURBED[cloud.store]

    def _snapshot(self):
        return self._snapshots.take(self._snapshots.files())

    def _undisturbed(self):
        empty, outcomes = self._snapshot(), {}
        for step in STEPS:
            control("calls", clear=True)
            assert succeed(self.cloud.start(step))["changed"]
            calls = [call for call in control("calls") if call["service"] != "releases"]
            writes = [call for call in calls if call["write"]]
            # Swift replaces a file between making a claim and dropping it.
            last_of_lease = 3 if "claims" in writes[-1]["path"] else 1
            outcomes[step] = Outcome(self._snapshot(), len(calls), len(writes), last_of_lease)
            assert outcomes[step].writes <= MOST_WRITES
        assert outcomes["delete"].snapshot == empty
        return outcomes

    def _files(self):
        """Also checks that no key or secret was ever replaced."""
        files = self._snapshots.files()
        for path in (path for path in files if "/pki/private/" in path or "/secrets/" in path):
            assert self._keys.setdefault(path, files[path]) == files[path], f"{path} was replaced"
        return files

    def live(self, disturb, steps=STEPS):
        """`disturb` runs a step under a fault, and returns whether it has to be run again."""
        for step in steps:
            with recorded(self._record):
                again = disturb(step)
                control("faults")
                if again:
                    self._record("fault run", "repeated")
                    self._files()
                    succeed(self.cloud.start(step))
                self.check(step)

    def kill(self, step, at_write):
        return kill(lambda: self.cloud.start(step), at_write)

    def check(self, step):
        expected, found = self.expected[step].snapshot, self._snapshots.take(self._files())
        if found != expected:
            sides = (
                re.split(r", |\\n|\n", "\n".join(line for line in one if one.count(line) > other.count(line)))
                for one, other in ((expected, found), (found, expected))
            )
            lines = difflib.unified_diff(*sides, "undisturbed", "disturbed", lineterm="", n=1)
            pytest.fail("\n".join([f"{step} ended differently:", *lines]), pytrace=False)
