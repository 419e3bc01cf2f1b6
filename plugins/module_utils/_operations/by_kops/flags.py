"""The options of an apply, as flags of `kops update cluster`."""

from __future__ import annotations

import re

from ..._common.errors import Problem, refuse
from ..._plan.resource import Lifecycle
from ..orchestration.lifecycles import lifecycle_named
from ..task import Applying

_LIFECYCLES = {
    Lifecycle.SYNC: "Sync",
    Lifecycle.IGNORE: "Ignore",
    Lifecycle.CHECK: "ExistsAndValidates",
    Lifecycle.WARN: "ExistsAndWarnIfChanges",
}
_TASK_NAME = re.compile(r"[A-Z][A-Za-z0-9]*")


def update_flags(options: Applying) -> list[str]:
    flags = ["--allow-kops-downgrade"] if options.allow_kops_downgrade else []
    problems = []
    for name, value in (options.lifecycle_overrides or {}).items():
        path, lifecycle = f"lifecycle_overrides.{name}", lifecycle_named(value)
        if not _TASK_NAME.fullmatch(name):
            problems.append(Problem(path, "is no name that kops knows; spell it as kops's plan does, such as IAMRole"))
        elif lifecycle is None:
            problems.append(Problem(path, f"{value!r} is no lifecycle; use check, warn, ignore or sync"))
        else:
            flags.append(f"--lifecycle-overrides={name}={_LIFECYCLES[lifecycle]}")
    refuse(problems)
    return flags
