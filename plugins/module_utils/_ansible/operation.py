"""A module's options and its use case, which run the same inside the controller and as an ordinary module."""

from __future__ import annotations

import contextlib
import gc
import json
import logging
import signal
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NoReturn, get_type_hints
from warnings import catch_warnings

from ansible.module_utils.basic import AnsibleModule, missing_required_lib

from .._common.concurrency import end_background_calls, stopping
from .._common.data import Json
from .._common.environment import environment
from .._common.errors import KopsError
from .._common.libraries import refuse_old
from .._common.log import DETAIL, log
from .._operations.task import Task
from .._plan.redact import shown, shown_text
from .typed import typed

Progress = Callable[[str], None]

_threads_with_tasks: list[int] = []


@dataclass(frozen=True)
class Operation:
    argument_spec: Json
    # The annotation of its parameter `task` names the subclass of `Task` that it is given.
    run: Callable[[Any], Json]
    # AnsibleModule's rules between options, such as `mutually_exclusive`.
    rules: Json = field(default_factory=dict)

    def execute(
        self, params: Json, progress: Progress, level: int = logging.DEBUG, check_mode: bool = False, diff: bool = False
    ) -> Json:
        """The one edge where failures become results. `progress` hears of nothing below `level`."""
        task = typed(get_type_hints(self.run)["task"], params | {"check_mode": check_mode, "diff": diff})
        warnings: list[str] = []
        try:
            with (
                _logging_to(progress, level, warnings),
                catch_warnings(),
                environment(_sandbox_variables(task)),
                _stoppable(),
            ):
                # Every task may need these two. The other libraries are checked when they are loaded.
                refuse_old("PyYAML", "cryptography")
                result = self.run(task)
        except KopsError as error:
            result = {"failed": True, "msg": str(error), **error.result}
        except OSError as error:
            result = {"failed": True, "msg": str(error)}
        except ModuleNotFoundError as error:
            result = {"failed": True, "msg": missing_required_lib(error.name)}
        if result.get("failed"):
            result = _without_secrets(result)
        return {"changed": False, **result} | ({"warnings": list(dict.fromkeys(warnings))} if warnings else {})

    def main(self) -> NoReturn:
        collect_garbage_rarely()
        module = _QuietModule(self.argument_spec, supports_check_mode=True, **self.rules)
        level = logging.WARNING if module.no_log else DETAIL if module._verbosity else logging.INFO
        result = self.execute(plain(module.params), module.log, level, module.check_mode, module._diff)
        for warning in result.pop("warnings", ()):
            module.warn(warning)
        # A spec can hold secrets, so the options are not echoed.
        (module.fail_json if result.get("failed") else module.exit_json)(invocation={}, **result)
        raise SystemExit


class _QuietModule(AnsibleModule):  # type: ignore[misc]
    def _log_invocation(self) -> None:
        """A spec can hold secrets, so the options stay out of the host's log."""


def plain(value: Any) -> Any:
    """Without Ansible's tagged subclasses, which YAML libraries reject. Dates become the text that they were."""
    return json.loads(json.dumps(value, default=lambda item: item.isoformat() if hasattr(item, "year") else str(item)))


def _without_secrets(failure: Json) -> Json:
    """A message may quote a URL from the spec or the environment, with its login."""
    return failure | {key: shown(failure[key]) for key in ("msg", "errors") if key in failure}


def _sandbox_variables(task: Task) -> dict[str, str | None]:
    if not task.mock:
        return {}
    from .._sessions.sandbox import sandbox_environment

    return sandbox_environment()


@contextlib.contextmanager
def _logging_to(progress: Progress, level: int, warnings: list[str]) -> Iterator[None]:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if record.levelno >= logging.WARNING:
                warnings.append(shown_text(record.getMessage()))
            else:
                progress(shown_text(record.getMessage()))

    handler, level_before, propagated = Handler(), log.level, log.propagate
    log.setLevel(level)
    log.propagate = False
    log.addHandler(handler)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level_before)
        log.propagate = propagated


def collect_garbage_rarely() -> None:
    """Only for a process that ends with its task, never the controller's own. A run keeps most of what it loads."""
    gc.set_threshold(500_000, 1, 1)


@contextlib.contextmanager
def _stoppable() -> Iterator[None]:
    """Unwind on SIGTERM and SIGINT, which releases the lease, and only then do what the signal would have done.

    No thread outlives the task, as it would go on without the task's environment.
    """
    received: list[int] = []

    def stop(number: int, _frame: object) -> None:
        received.append(number)
        if len(received) == 1:
            stopping.set()
            raise SystemExit(128 + number)

    stopping.clear()
    _threads_with_tasks.append(threading.get_ident())
    numbers = (signal.SIGTERM, signal.SIGINT) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, stop) for number in numbers}
    try:
        yield
    finally:
        _threads_with_tasks.remove(threading.get_ident())
        for number, handler in previous.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
        # The calls under way could belong to a task on another thread.
        if numbers and not _threads_with_tasks:
            end_background_calls()
