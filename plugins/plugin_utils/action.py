"""Runs an operation inside the controller where that means the same as running the module, and is much faster."""

from __future__ import annotations

# It acts on import, and must come before the engine.
from . import bytecode  # noqa: F401  # pylint: disable=unused-import

# isort: split
import contextlib
import logging
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from ansible.errors import AnsibleActionFail
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display
from yaml.reader import Reader, ReaderError

from ..module_utils._ansible.operation import Operation, collect_garbage_rarely, plain
from ..module_utils._common.data import Json
from ..module_utils._common.environment import AWX_USER, environment
from ..module_utils._common.log import DETAIL
from ..module_utils._common.processes import CAN_FORK
from .masking import masked

display = Display()
_OWN_PLAYBOOKS = Path(__file__).resolve().parents[2] / "playbooks"


def _shown_level() -> int:
    return logging.DEBUG if display.verbosity >= 3 else DETAIL if display.verbosity else logging.INFO


@contextlib.contextmanager
def _working_folder(folder: str) -> Iterator[None]:
    before = os.getcwd()
    os.chdir(folder)
    try:
        yield
    finally:
        os.chdir(before)


class OperationAction(ActionBase):  # type: ignore[misc]
    operation: ClassVar[Operation]
    _supports_check_mode = True
    _supports_async = True

    def arguments(self, task_vars: Json) -> Json:
        """The task's options, after whatever only the controller can do, such as reading its files."""
        return dict(self._task.args)

    def read_text(self, path: str, folder: str = "files") -> str:
        """A YAML file on the controller, found as `copy` finds its `src`, and decrypted if it is in a vault."""
        real = self._loader.get_real_file(self._find_needle(folder, os.path.expanduser(path)))
        try:
            data = Path(real).read_bytes()
            return data.decode(str(Reader(data).encoding))
        except ReaderError as error:
            raise AnsibleActionFail(
                f"{path} is not YAML text: {error.reason}, at byte {error.position}. Save it as UTF-8."
            ) from None
        finally:
            self._loader.cleanup_tmp_file(real)

    def run(self, tmp: None = None, task_vars: Json | None = None) -> Json:
        task_vars = task_vars or {}
        # Paths are relative to the playbook, but nobody's files belong inside the installed collection.
        if Path(self._loader.get_basedir()).resolve() == _OWN_PLAYBOOKS:
            self._loader.set_basedir(os.getcwd())
        result: Json = super().run(tmp, task_vars) | self._result(task_vars)
        if isinstance(result.get("summary"), str) and not self._task.no_log and self._prints_summary(result, task_vars):
            # On stderr, as progress is.
            display.display(result["summary"], stderr=True)
        return result

    def _prints_summary(self, result: Json, task_vars: Json) -> bool:
        """A refused plan shows in any case, because no later task sums it up."""
        if not result.get("changed"):
            return bool(result.get("failed"))
        return bool(boolean(self._templar.template(task_vars.get("kops_print_summary", True)), strict=False))

    def _result(self, task_vars: Json) -> Json:
        arguments = self._without_null_choices(self.arguments(task_vars))
        if task_vars.get("awx_user_name"):  # For the history. A module sees no variables.
            self._task.environment = [{AWX_USER: task_vars["awx_user_name"]}, *(self._task.environment or ())]
        if self._is_this_process(task_vars):
            return self._run_here(arguments)
        wrap_async = bool(self._task.async_val) and not self._connection.has_native_async
        result: Json = self._execute_module(module_args=arguments, task_vars=task_vars, wrap_async=wrap_async)
        result.pop("invocation", None)
        if not wrap_async:
            self._remove_tmp_path(self._connection._shell.tmpdir)
        return result

    def _without_null_choices(self, arguments: Json) -> Json:
        """Ansible takes null for an omitted option, except where the option has choices."""
        optional = {
            name for name, each in self.operation.argument_spec.items() if "choices" in each and "default" not in each
        }
        return {name: value for name, value in arguments.items() if value is not None or name not in optional}

    def _is_this_process(self, task_vars: Json) -> bool:
        if not CAN_FORK:  # Ansible has forked this worker
            return False
        if self._connection.transport != "local" or self._task.async_val or self._connection.become:
            return False
        host_vars = task_vars.get("ansible_delegated_vars", {}).get(self._task.delegate_to, task_vars)
        asked = str(self._templar.template(host_vars.get("ansible_python_interpreter", "auto")))
        return asked.startswith("auto") or asked == sys.executable

    def _run_here(self, arguments: Json) -> Json:
        collect_garbage_rarely()
        variables: Json = {}
        self._compute_environment_string(variables)
        with (
            environment({str(name): str(value) for name, value in plain(variables).items()}),
            _working_folder(self._loader.get_basedir()),
        ):
            validator = ArgumentSpecValidator(self.operation.argument_spec, **self.operation.rules)
            checked = validator.validate(plain(arguments))
            secrets = checked._no_log_values

            def progress(message: str) -> None:
                # On stderr, so that callbacks that print JSON stay readable.
                display.display(masked(f"  kops: {message}", secrets), stderr=True)

            if checked.error_messages:
                unsupported = "Unsupported parameters: " if checked.unsupported_parameters else ""
                result = {"failed": True, "msg": unsupported + " ".join(checked.error_messages)}
            else:
                check_mode, diff = bool(self._task.check_mode), bool(self._task.diff)
                level = logging.WARNING if self._task.no_log else _shown_level()
                result = self.operation.execute(checked.validated_parameters, progress, level, check_mode, diff)
        return dict(masked(result, secrets))
