"""Reading what kops prints. Output of an unknown shape is an error, and never means that there is nothing to do."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from .._common.errors import KopsError
from .._plan.diff import Difference

Action = Literal["create", "update", "delete"]

_SECTIONS: dict[str, Action] = {"Will create resources:": "create", "Will modify resources:": "update"}
_CHANGES, _NO_CHANGES = "Must specify --yes to apply changes", "No changes need to be applied"
_RESOURCE = re.compile(r"  (\w+)/(.*)")
_FIELD = re.compile(r"  \t(\w*) *(?:\t(.*))?")
_DELETION = re.compile(r"  (\S+) +(.*)")
_DELETIONS = re.compile(r"Will delete items:|Items will be deleted .*:")
# Only a plain word counts as a key, as anything else could be part of a secret.
_YAML_KEY = re.compile(r"[-+ ] +(?:- )?([A-Za-z]{2,40}):(?: |$)")
_YAML_ITEM = re.compile(r"[-+ ] +- ")
# More changed keys than this mean that the file is written anew, and a list of them would say nothing.
_MOST_KEYS = 8
_FLAT_MAP = re.compile(r"\{([^{}\"]*)\}")


@dataclass
class Step:
    """One entry of a dry run."""

    action: Action
    kind: str
    name: str
    # By name, the lines that describe each field.
    fields: dict[str, list[str]] = field(default_factory=dict)
    # Whether kops does it only with --prune.
    deferred: bool = False

    def differences(self) -> tuple[Difference, ...]:
        found: list[Difference] = []
        for name, lines in self.fields.items():
            parts = _by_key(lines) if name == "Contents" and len(lines) > 1 else {}
            found += [Difference((name, *key), *_removed_and_added(part)) for key, part in parts.items()]
            if not parts:
                found.append(Difference((name,), *self._sides(lines)))
        return tuple(found)

    def _sides(self, lines: list[str]) -> tuple[str | None, str | None]:
        if len(lines) > 1:
            return _removed_and_added(lines)
        # Go prints a map in random order, which would make each digest another.
        text = _FLAT_MAP.sub(lambda found: "{" + ", ".join(sorted(found[1].split(", "))) + "}", lines[0])
        before, _arrow, after = text.partition(" -> ") if self.action == "update" else ("<nil>", "", text)
        return _value(before), _value(after)


def _removed_and_added(lines: list[str]) -> tuple[str, str]:
    return "\n".join(line for line in lines if line[:1] == "-"), "\n".join(line for line in lines if line[:1] == "+")


def _by_key(lines: list[str]) -> dict[tuple[str, ...], list[str]]:
    """The changed lines of an excerpt of YAML, by the nearest key. kops prints too little to tell the whole path."""
    parts: dict[tuple[str, ...], list[str]] = {}
    key: tuple[str, ...] = ()
    for line in lines:
        if found := _YAML_KEY.match(line):
            key = (found[1],)
        elif not _YAML_ITEM.match(line):
            key = ()
        if line[:1] in ("+", "-"):
            parts.setdefault(key, []).append(line)
    return parts if len(parts) <= _MOST_KEYS else {}


def _value(text: str) -> str | None:
    return None if text.strip() == "<nil>" else text.strip()


def _unreadable(command: str) -> KopsError:
    return KopsError(f"The output of kops {command} has an unknown form. Check that kops_binary is a kOps release.")


def update_steps(text: str) -> list[Step]:
    steps: list[Step] = []
    heading = ""
    lines: list[str] = []
    for line in text.split("\n"):
        if line in _SECTIONS or _DELETIONS.fullmatch(line):
            heading = line
        elif heading in _SECTIONS and (found := _RESOURCE.fullmatch(line)):
            steps.append(Step(_SECTIONS[heading], found[1], found[2]))
        elif heading in _SECTIONS and steps and (found := _FIELD.fullmatch(line)):
            if found[1]:
                lines = steps[-1].fields[found[1]] = []
            lines.append(found[2] or "")
        elif _DELETIONS.fullmatch(heading) and (found := _DELETION.fullmatch(line)):
            steps.append(Step("delete", found[1], found[2], deferred="--prune" in heading))
    if (_CHANGES if steps else _NO_CHANGES) not in text:
        raise _unreadable("update cluster")
    return steps


def _table(text: str, first_column: str) -> list[list[str]]:
    """With its heading. Cells are padded with tabs, so an empty one leaves no trace."""
    found = re.search(rf"^{first_column}\t.*(\n.+)*", text, re.MULTILINE)
    return [re.split(r"\t+", line.strip("\t")) for line in found[0].split("\n")] if found else []


@dataclass(frozen=True, order=True)
class Doomed:
    """A resource that `kops delete cluster` would delete."""

    kind: str
    name: str
    id: str


def doomed_resources(text: str) -> list[Doomed]:
    rows = _table(text, "TYPE")[1:]
    if not rows and "No cloud resources to delete" not in text:
        raise _unreadable("delete cluster")
    return sorted(Doomed(row[0], " ".join(row[1:-1]), row[-1]) for row in rows)


def group_counts(text: str) -> dict[str, dict[str, int]]:
    """By instance group, the numbers in a rolling update's table, such as NEEDUPDATE and TARGET."""
    heading, *rows = _table(text, "NAME") or [[]]
    if "NEEDUPDATE" not in heading and "No rolling-update required" not in text:
        raise _unreadable("rolling-update cluster")
    counts: dict[str, dict[str, int]] = {}
    for row in rows:  # on GCE, a group has one for each zone
        sums = counts.setdefault(row[0], {})
        for column, cell in zip(heading[2:], row[2:], strict=False):
            sums[column] = sums.get(column, 0) + int(cell)
    return counts


def json_value(text: str, command: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise _unreadable(command) from None
