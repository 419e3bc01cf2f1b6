"""The option `lifecycle_overrides`, in our spelling or in kOps's."""

from __future__ import annotations

import re
from collections.abc import Iterable

from ..._common.data import Json
from ..._common.errors import Problem, refuse
from ..._plan.resource import Kind, Lifecycle

_LIFECYCLES = {lifecycle.value: lifecycle for lifecycle in Lifecycle} | {
    "existsandvalidates": Lifecycle.CHECK,
    "existsandwarnifchanges": Lifecycle.WARN,
}


def _folded(name: object) -> str:
    return re.sub(r"[-_]", "", str(name).lower())


def lifecycle_named(name: object) -> Lifecycle | None:
    return _LIFECYCLES.get(_folded(name))


def lifecycle_overrides(given: Json | None, kinds: Iterable[Kind]) -> dict[str, Lifecycle]:
    cloud_kinds = [kind for kind in kinds if not kind.foundation]
    names: dict[str, set[str]] = {}
    for kind in cloud_kinds:
        for name in (kind.name, *kind.kops_names):
            names.setdefault(_folded(name), set()).add(kind.name)
    overrides: dict[str, Lifecycle] = {}
    problems = []
    for name, value in (given or {}).items():
        path, lifecycle = f"lifecycle_overrides.{name}", lifecycle_named(value)
        if _folded(name) not in names:
            known = ", ".join(sorted(kind.name for kind in cloud_kinds))
            problems.append(Problem(path, f"is no kind of resource in this cloud; use one of {known}"))
        elif lifecycle is None:
            problems.append(Problem(path, f"{value!r} is no lifecycle; use check, warn, ignore or sync"))
        else:
            problems.extend(
                Problem(path, f"is part of {covered}, which has another lifecycle; make them agree")
                for covered in sorted(names[_folded(name)])
                if overrides.setdefault(covered, lifecycle) is not lifecycle
            )
    refuse(problems)
    return overrides
