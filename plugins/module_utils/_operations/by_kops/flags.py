"""The options of an apply, as flags of `kops update cluster`."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..._plan.resource import Lifecycle
from ..._spec.cluster import version_tuple
from ..clusters.lifecycles import lifecycle_named

_LIFECYCLES = {
    Lifecycle.SYNC: "Sync",
    Lifecycle.IGNORE: "Ignore",
    Lifecycle.CHECK: "ExistsAndValidates",
    Lifecycle.WARN: "ExistsAndWarnIfChanges",
}
_TASK_NAME = re.compile(r"[A-Z][A-Za-z0-9]*")


def update_flags(params: Json) -> list[str]:
    flags = ["--allow-kops-downgrade"] if params["allow_kops_downgrade"] else []
    problems = []
    for name, value in (params["lifecycle_overrides"] or {}).items():
        path, lifecycle = f"lifecycle_overrides.{name}", lifecycle_named(value)
        if not _TASK_NAME.fullmatch(name):
            problems.append(Problem(path, "is no name that kops knows; spell it as kops's plan does, such as IAMRole"))
        elif lifecycle is None:
            problems.append(Problem(path, f"{value!r} is no lifecycle; use check, warn, ignore or sync"))
        else:
            flags.append(f"--lifecycle-overrides={name}={_LIFECYCLES[lifecycle]}")
    refuse(problems)
    return flags


def release_problems(params: Json, last: str, own: str) -> Iterator[Problem]:
    """`last` applied the cluster last, and `own` is the version of the user's kops."""
    try:
        option = "allow_kops_downgrade" if version_tuple(last) > version_tuple(own) else "allow_kops_upgrade"
    except ValueError:
        option = "allow_kops_upgrade"
    if last != own and not params[option]:
        cause = f"kOps {last} last applied this cluster, and kops_binary is kOps {own}"
        yield Problem(option, f"{cause}; set it to true to go ahead, or use a kops of version {last}")
