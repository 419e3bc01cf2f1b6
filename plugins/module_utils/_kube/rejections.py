"""What it means when the server will not take an object."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .._common.data import Json
from .._plan.diff import Difference
from .._plan.secret_places import Place
from .errors import KubeError
from .secrecy import scrubbed
from .step import Step

_NOT_THERE_YET = re.compile(
    r"failed calling webhook|conversion webhook for .* failed|because it is being terminated"
    r"|custom resource definition is terminating|status unknown for quota"
    r'|is forbidden: .*(" not found|no PriorityClass with name)'
)
# The server quotes a rejected structure in full, with any password in it.
_QUOTED_STRUCTURE = re.compile(r"^Invalid value: [\w.*&\[\]]*[{\[].*[}\]]: ", re.DOTALL)
_TOP = Place()


def may_pass(error: KubeError) -> bool:
    """Whether it only lacks something that may be on its way, such as its kind, a webhook or a service account."""
    return error.status == 404 or error.is_passing or bool(_NOT_THERE_YET.search(error.detail))


def names_fields(error: KubeError) -> bool:
    """Whether the kind's own validation spoke, and not a policy."""
    return error.status == 422 and bool(error.causes) and all(cause.get("field") for cause in error.causes)


def explained(error: KubeError, step: Step) -> str:
    if conflicts := [cause for cause in error.causes if cause.get("reason") == "FieldManagerConflict"]:
        listed = "; ".join(f"{cause['field'].removeprefix('.')}: {cause['message']}" for cause in conflicts)
        text = f"{listed}. Leave these fields out, or take them over with force_conflicts: true"
    elif names_fields(error):
        text = "; ".join(_cause(cause) for cause in error.causes)
    else:
        text = error.detail
    return scrubbed(text, step.body, step.live)


def _cause(cause: Json) -> str:
    # A pod's message goes on with a diff of its whole spec.
    message = _QUOTED_STRUCTURE.sub("", cause.get("message", "")).partition("\n")[0]
    return f"{cause['field']}: {message}"


def stated_changes(live: Any, wanted: Any, place: Place = _TOP) -> Iterator[Difference]:
    """Where no dry run is possible: the fields that the manifest gives and the object has otherwise."""
    if isinstance(live, dict) and isinstance(wanted, dict):
        for key, value in wanted.items():
            yield from stated_changes(live.get(key), value, place.below(key, live, wanted))
    elif isinstance(live, list) and isinstance(wanted, list) and len(live) == len(wanted):
        for index, (old, new) in enumerate(zip(live, wanted, strict=True)):
            item = place.below(index, live, wanted)
            if isinstance(new, dict) and "value" in new:  # a name with its value makes sense only whole
                yield from [Difference(item.path, old, new, item)] * any(stated_changes(old, new))
            else:
                yield from stated_changes(old, new, item)
    elif live != wanted and wanted is not None and (live is not None or wanted):
        yield Difference(place.path, live, wanted, place)


def immutable_fields(error: KubeError, changes: list[Difference]) -> list[str]:
    """More exactly than the server, which for a StatefulSet says only `spec`, and quotes what may change."""
    found = []
    for cause in error.causes:
        field, mutable = cause["field"], re.findall(r"'(\w+)'", cause.get("message", ""))
        inside = (change.field for change in changes if change.field.startswith((f"{field}.", f"{field}[")))
        found += [name for name in inside if not name.startswith(tuple(f"{field}.{key}" for key in mutable))] or [field]
    return list(dict.fromkeys(found))
