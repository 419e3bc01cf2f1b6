"""Starts, adjusts and stops the sandbox's server."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from .._common.concurrency import wait_until
from .._common.data import Json
from .._common.errors import KopsError, Problem, refuse
from .._sessions.sandbox import control, sandbox_folder, sandbox_is_alive, sandbox_state
from .task import Task

_COLLECTION = Path(__file__).parents[3]
_SETTINGS = ("buckets", "kubernetes", "addons", "boot_time", "pod_stop_time")
_PATIENCE = 60


@dataclass(frozen=True, kw_only=True)
class SandboxTask(Task):
    state: str
    settings: Json = field(metadata={"options": _SETTINGS})


def manage_sandbox(task: SandboxTask) -> Json:
    if task.state == "stopped":
        running = sandbox_is_alive()
        if running and not task.check_mode:
            with _turn():
                _stop()
        return {"changed": running}
    settings = task.settings
    refuse(_problems(settings))
    with contextlib.nullcontext() if task.check_mode else _turn():
        before = control("settings") if sandbox_state() else {}
        if before != settings and not task.check_mode:
            if before:
                control("settings", **settings)
            else:
                _start(settings)
    state = sandbox_state()
    return {
        "changed": before != settings,
        "state_store": f"s3://{settings['buckets'][0]}" if settings["buckets"] else None,
        "folder": str(sandbox_folder()),
        "environment": {**state["environment"], "NO_PROXY": "", "no_proxy": ""} if state else {},
        "control_url": f"http://127.0.0.1:{state['port']}/{state['token']}" if state else None,
        **({"diff": {"before": before, "after": settings}} if task.diff else {}),
    }


def _problems(settings: Json) -> Iterator[Problem]:
    for index, name in enumerate(settings["buckets"]):
        if not re.fullmatch(r"[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]", name):
            remedy = "Use 3 to 63 lower-case letters, digits, dots and hyphens, with no s3:// in front."
            yield Problem(f"buckets[{index}]", f"{name!r} is no bucket name. {remedy}")
    for name in ("boot_time", "pod_stop_time"):
        if settings[name] < 0:
            yield Problem(name, "It is negative. Give 0 or more seconds.")


@contextlib.contextmanager
def _turn() -> Iterator[None]:
    """A play runs the task for all its hosts at once, and they must share one server."""
    folder = sandbox_folder()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    with (folder / "task.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _start(settings: Json) -> None:
    if not find_spec("moto"):
        requirements = _COLLECTION / "requirements-sandbox.txt"
        raise KopsError(f"The sandbox needs moto. Install it with: {sys.executable} -m pip install -r {requirements}")
    folder = sandbox_folder()
    (folder / "state.json").unlink(missing_ok=True)
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "sandbox", str(folder), json.dumps(settings)],
            cwd=_COLLECTION / "extensions",
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    wait_until(lambda: sandbox_state() or server.poll() is not None, "the sandbox to start", _PATIENCE, 0.1)
    if server.poll() is not None:
        raise KopsError(f"The sandbox failed to start: {(folder / 'server.log').read_text()[-1000:]}")


def _stop() -> None:
    if state := sandbox_state():
        os.kill(state["pid"], signal.SIGTERM)
    wait_until(lambda: not sandbox_is_alive(), "the sandbox to stop", _PATIENCE, 0.1)
