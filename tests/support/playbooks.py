"""Running real playbooks, and reading their tasks' results."""

import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def task(module, /, **options):
    """A task for one of the collection's modules, sent to the sandbox. Add keywords with `| {"check_mode": True}`."""
    return {f"kopsible.kops.{module}": {"mock": True, **options}}


def refused(step):
    return step | {"ignore_errors": True}


def checked(step):
    return step | {"check_mode": True, "diff": True}


class Run:
    """A playbook that has started."""

    def __init__(self, process, log, results):
        self.process, self._log, self._results = process, log, results

    @property
    def output(self):
        return self._log.read_text()

    def wait(self, succeeds=True):
        """The result of each task that ran, in order."""
        try:
            self.process.wait(timeout=600)
        finally:
            self.process.kill()
        assert (self.process.returncode == 0) == succeeds, self.output[-6000:]
        return [json.loads(line) for line in self._results.read_text().splitlines()]


class Player:
    """Each playbook costs about a second to start, so put several tasks into one where you can."""

    def __init__(self, folder):
        self.folder = folder
        self._numbers = itertools.count()
        self.last = None

    def start(self, *tasks, flags=(), env=None, **play):
        playbook = self.folder / f"play-{next(self._numbers)}.json"
        playbook.write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks, **play}]))
        return self.start_playbook(playbook, flags=flags, env=env)

    def start_playbook(self, playbook, flags=(), env=None):
        number = next(self._numbers)
        log, results = self.folder / f"{number}.log", self.folder / f"{number}.results"
        results.touch()
        variables = {
            "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / ".dev"),
            "ANSIBLE_CALLBACK_PLUGINS": str(Path(__file__).parent / "callbacks"),
            "ANSIBLE_CALLBACKS_ENABLED": "recorder",
            "ANSIBLE_LOCALHOST_WARNING": "false",
            "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
            "TASK_RESULTS": str(results),
        }
        with log.open("w") as output:
            process = subprocess.Popen(
                [str(Path(sys.executable).with_name("ansible-playbook")), str(playbook), *flags],
                env={**os.environ, **variables, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self.last = Run(process, log, results)
        return self.last

    def __call__(self, *tasks, **more):
        return self.start(*tasks, **more).wait()
