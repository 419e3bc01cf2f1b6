"""What `--diff` prints of a plan: the spec, then the deletions, then the rest, with each change told once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Any

from .._common import yaml_text
from .._common.data import Json
from .diff import Difference
from .plan import Change, Plan
from .redact import shown_sides, shown_text
from .values import Ref, resolve

_MOST_NAMES, _CONTEXT = 3, 3
# A longer value that a generated file gains or loses as a whole is left out.
_MOST_CHARACTERS = 300


def shown_field(difference: Difference, is_secret: bool = False) -> Json:
    before, after = shown_sides(difference, is_secret)
    return {"field": difference.field, "before": before, "after": after}


def diff_entry(subject: object, action: str, fields: list[Json]) -> Json:
    """One item of the list that `--diff` prints."""
    before, after = {}, {}
    for item in fields:
        if item["before"] is not None:
            before[item["field"]] = item["before"]
        if item["after"] is not None:
            # Ansible prints no diff of two equal texts.
            after[item["field"] + " (changed)" * (item["after"] == item["before"])] = item["after"]
    return _entry(
        subject,
        action,
        yaml_text.dump(before) if before else f"{subject}\n" * (action == "delete"),
        yaml_text.dump(after) if after else f"{subject}\n" * (action == "create"),
    )


def _entry(subject: object, action: str, before: str, after: str) -> Json:
    return {"before_header": str(subject), "after_header": f"{subject} ({action})", "before": before, "after": after}


def _lines(texts: Iterable[str]) -> str:
    return "".join(f"{shown_text(text)}\n" for text in texts)


class ReadableDiff:
    """With `verbose`, it shows the content of new generated files, and names all that share a change."""

    def __init__(self, plan: Plan, verbose: bool) -> None:
        self._plan, self._verbose = plan, verbose
        of_spec = [change for change in plan.changes if self._is_spec(change) and change.action == "update"]
        self._edited = {item.path for change in of_spec if not change.group for item in change.differences}
        files = [change.key for change in plan.changes if plan.kinds[change.key.kind].bulky]
        self._digests = {Ref(*key, output).stand_in for key in files for output in plan.kinds[key.kind].renewed(())}

    def entries(self) -> list[Json]:
        parts: dict[int, list[Change]] = defaultdict(list)
        for change in self._plan.changes:
            is_file = self._plan.kinds[change.key.kind].bulky
            parts[0 if self._is_spec(change) else 1 if change.action == "delete" else 2 + is_file].append(change)
        entries = [entry for rank in sorted(parts) for entry in self._part(parts[rank])]
        updates = (change for change in self._plan.changes if change.action == "update" and change.differences)
        if copies := [change for change in updates if not self._own_differences(change)]:
            entries.append({"prepared": f"Updated to match the above: {self._names(copies)}\n"})
        return entries

    def _is_spec(self, change: Change) -> bool:
        return self._plan.kinds[change.key.kind].foundation

    def _part(self, changes: Sequence[Change]) -> Iterator[Json]:
        listed: dict[tuple[str, str], list[Change]] = defaultdict(list)
        updates: list[Change] = []
        whole: list[Json] = []
        for change in changes:
            if change.action == "update":
                updates.append(change)
            elif self._takes_one_line(change):
                listed[change.action, change.key.kind].append(change)
            else:
                whole.append(diff_entry(change.key, change.action, self._shown(change, change.differences)))
        yield from self._updates(updates)
        yield from (self._list(action, alike) for (action, _kind), alike in listed.items())
        yield from whole

    def _takes_one_line(self, change: Change) -> bool:
        is_hidden = self._plan.kinds[change.key.kind].bulky and not self._verbose
        return change.action == "delete" or is_hidden or not change.differences or bool(self._wanted_in_words(change))

    def _list(self, action: str, changes: Sequence[Change]) -> Json:
        kind = self._plan.kinds[changes[0].key.kind]
        if action == "create" and kind.bulky:
            names = f": {self._names(changes)}" if len(changes) <= _MOST_NAMES else ""
            return {"prepared": f"New generated files, which -v shows ({len(changes)}){names}\n"}
        words: Callable[[Change], str | None] = self._wanted_in_words if action == "create" else self._found_in_words
        text = _lines(words(change) or str(change.key) for change in changes)
        subject = changes[0].key if len(changes) == 1 else f"{len(changes)} of the kind {kind.name}"
        return _entry(subject, action, text * (action == "delete"), text * (action == "create"))

    def _wanted_in_words(self, change: Change) -> str | None:
        if change.found and change.resource:
            return self._in_words(change, resolve(change.resource.fields, self._plan.outputs))
        return self._in_words(change, {item.field: item.after for item in change.differences})

    def _found_in_words(self, change: Change) -> str | None:
        return self._in_words(change, change.found.fields) if change.found else None

    def _in_words(self, change: Change, fields: Json) -> str | None:
        return self._plan.kinds[change.key.kind].in_words(change.key.name, fields)

    def _updates(self, changes: Sequence[Change]) -> Iterator[Json]:
        """Each field's change is shown once, together with the others that the very same resources have."""
        holders: dict[str, tuple[Json, list[int]]] = {}
        for index, change in enumerate(changes):
            if (before := self._found_in_words(change)) and before != (after := self._wanted_in_words(change)):
                yield _entry(change.key, "update", _lines([before]), _lines([after or ""]))
                continue
            if not change.differences:
                yield {"prepared": f"Updated: {change.key}\n"}
            own = self._own_differences(change)
            for difference, item in zip(own, self._shown(change, own), strict=True):
                # Two different changes can look alike once their values are hidden.
                identity = repr((difference.path, difference.before, difference.after))
                holders.setdefault(f"{identity} {item}", (item, []))[1].append(index)
        shared: dict[tuple[int, ...], list[Json]] = defaultdict(list)
        for item, indexes in holders.values():
            shared[tuple(indexes)].append(item)
        for sharers, items in shared.items():
            yield diff_entry(self._names([changes[index] for index in sharers]), "update", items)

    def _own_differences(self, change: Change) -> list[Difference]:
        """Without the completed spec's copies of the user's edits, and without the digests of files that change."""
        copies = self._edited if self._plan.kinds[change.key.kind].bulky else ()
        return [
            item
            for item in change.differences
            if item.path not in copies and not (isinstance(item.after, str) and item.after in self._digests)
        ]

    def _shown(self, change: Change, differences: Iterable[Difference]) -> list[Json]:
        kind = self._plan.kinds[change.key.kind]
        items = [shown_field(item, item.path[0] in kind.secret) for item in differences]
        for item in items:
            item["field"] = item["field"].removeprefix("content.")
            if isinstance(item["before"], list) and isinstance(item["after"], list):
                item["before"], item["after"] = _without_shared_ends(item["before"], item["after"])
            if kind.bulky and not self._verbose and None in (item["before"], item["after"]):
                item |= {side: _abridged(item[side]) for side in ("before", "after")}
        return items

    def _names(self, changes: Sequence[Change]) -> str:
        most = len(changes) if self._verbose else _MOST_NAMES
        rest = f" and {len(changes) - most} more" if len(changes) > most else ""
        return ", ".join(str(change.key) for change in changes[:most]) + rest


def _without_shared_ends(before: list[Any], after: list[Any]) -> tuple[list[Any], list[Any]]:
    """Ansible shows three lines around a change, so in a long list the field's name would be out of sight."""
    start = _shared_length(before, after)
    end = _shared_length(before[start:][::-1], after[start:][::-1])
    if start < _CONTEXT or before == after:
        return before, after
    old, new = (["...", *side[start : len(side) - end], *["..."] * bool(end)] for side in (before, after))
    return old, new


def _shared_length(one: list[Any], other: list[Any]) -> int:
    return sum(1 for _pair in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))


def _abridged(value: Any) -> Any:
    return "(long; -v shows it)" if len(str(value)) > _MOST_CHARACTERS else value
