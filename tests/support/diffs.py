"""The text that `--check --diff` prints for a task."""

import difflib
import logging

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator


def shown_diff(module, level=logging.INFO, **options):
    checked = ArgumentSpecValidator(module.OPERATION.argument_spec).validate({"mock": True, **options})
    result = module.OPERATION.execute(
        checked.validated_parameters, lambda line: None, level, check_mode=True, diff=True
    )
    assert not result.get("failed"), result["msg"]
    return "".join(entry.get("prepared") or _unified(entry) for entry in result["diff"])


def _unified(entry):
    sides = (entry[side].splitlines(keepends=True) for side in ("before", "after"))
    return "".join(difflib.unified_diff(*sides, f"before: {entry['before_header']}", f"after: {entry['after_header']}"))
