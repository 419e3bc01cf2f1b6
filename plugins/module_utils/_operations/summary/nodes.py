"""The nodes that a run drains or replaces, and those that it leaves for later."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from ..._common.data import Json
from ..._store.files import FILE, SHA256_BASE64
from .markdown import code, counted, listing, prose

_MOST_GROUPS, _MOST_CAUSES = 4, 4
_NEW_DIGEST = f"({SHA256_BASE64} of {FILE} "
# A plan's reason starts with the kind and the name of the resource, which differ from group to group.
_RESOURCE_AND_FIELD = re.compile(r"[\w-]+ \S*[./-]\S*: (?:content\.|Contents\.)?(.+)")


class _Fate(NamedTuple):
    group: str
    # None if the number is not known.
    instances: int | None
    words: str


def node_lines(results: Sequence[Json], planned: bool) -> list[str]:
    """A roll supersedes what an earlier plan says of the same group, except in check mode, where it saw no change."""
    tense = "to be " if planned else ""
    drained = Counter(group for group, _id in {(each["group"], each["id"]) for each in _all(results, "drained")})
    spared = set(_all(results, "spared_instances")) if planned else set()
    replaced = _by_group(each for each in _all(results, "replaced") if each["id"] not in spared)
    outdated: dict[str, int | None] = {}
    causes: dict[str, list[str]] = defaultdict(list)
    for result in results:
        digests = _digest_reasons(result)
        for group, reasons in result.get("needs_roll", {}).items():
            outdated[group] = result.get("outdated_instances", {}).get(group)
            causes[group] += [reason for reason in reasons if reason not in digests] or reasons
    removed = {risk["resource"] for result in results for risk in _risks(result) if risk["name"] == "group-removed"}
    fates: list[_Fate] = []
    for group, count in sorted(drained.items()):
        cause = "is removed" if f"InstanceGroup[{group}]" in removed else "shrinks"
        fates.append(_Fate(group, count, f"{tense}{_how_ended(results)}, as the group {cause}"))
    undrained = {name.removeprefix("InstanceGroup[").removesuffix("]") for name in removed} - drained.keys()
    fates += (_Fate(group, None, f"{tense}ended, as the group is removed") for group in sorted(undrained))
    left = _by_group(remaining_instances(results))
    for group in sorted(outdated.keys() | replaced.keys()):
        because = _because(causes[group] or [reason for each in replaced[group] for reason in each["reasons"]])
        if replaced[group] and not (planned and group in outdated):
            fates.append(_Fate(group, len(replaced[group]), f"{tense}replaced{because}"))
        elif outdated[group] != 0 and (planned or not left[group]):
            when = "" if planned else " by the next roll"
            fates.append(_Fate(group, outdated[group], f"to be replaced{when}{because}"))
    for group, changed in (item for result in results for item in result.get("in_place", {}).items()):
        fields = listing(changed["fields"], _MOST_CAUSES)
        fates.append(_Fate(group, changed["instances"], f"{tense}changed in place: {fields}"))
    return _folded([*fates, *(_waiting_fates(results) if planned else ())])


def remaining_instances(results: Sequence[Json]) -> list[Json]:
    """Those that a roll has left, and no later one has replaced."""
    replaced = {each["id"] for each in _all(results, "replaced")}
    return list({each["id"]: each for each in _all(results, "remaining") if each["id"] not in replaced}.values())


def waiting_groups(results: Sequence[Json]) -> list[str]:
    """Those that the last apply has held back."""
    return next((list(each["waiting_groups"]) for each in reversed(results) if "waiting_groups" in each), [])


def remaining_lines(results: Sequence[Json], planned: bool) -> list[str]:
    left = sorted(_by_group(remaining_instances(results)).items())
    fates = [_Fate(group, len(instances), "still to be replaced") for group, instances in left]
    lines = _folded([*fates, *(() if planned else _waiting_fates(results))])
    return lines + ["The rest of the run, which a failure has stopped"] * any(each.get("failed") for each in results)


def _waiting_fates(results: Sequence[Json]) -> list[_Fate]:
    counts = {group: count for result in results for group, count in result.get("outdated_instances", {}).items()}
    fate = "to be replaced after the control plane. Cause: the upgrade of Kubernetes"
    return [_Fate(group, counts.get(group), fate) for group in waiting_groups(results) if counts.get(group) != 0]


def _all(results: Sequence[Json], key: str) -> list[Any]:
    return [item for result in results for item in result.get(key, ())]


def _risks(result: Json) -> list[Json]:
    return list(result.get("plan", {}).get("risks", ()))


def _digest_reasons(result: Json) -> set[str]:
    """The digest of a file that changes only repeats that file's own reasons."""
    return {
        f"{change['kind']} {change['name']}: {item['field']}"
        for change in result.get("plan", {}).get("changes", ())
        for item in change["fields"]
        if isinstance(item["after"], str) and item["after"].startswith(_NEW_DIGEST)
    }


def _how_ended(results: Sequence[Json]) -> str:
    messages = (risk["message"] for result in results for risk in _risks(result) if risk["name"] == "nodes-drained")
    return "ended without a drain" if any("without a drain" in each for each in messages) else "drained and ended"


def _by_group(instances: Iterable[Json]) -> Mapping[str, list[Json]]:
    groups = defaultdict(list)
    for instance in instances:
        groups[instance["group"]].append(instance)
    return groups


def _because(reasons: Sequence[str]) -> str:
    causes = [code(field[1]) if (field := _RESOURCE_AND_FIELD.fullmatch(each)) else prose(each) for each in reasons]
    return f". Cause: {listing(causes, _MOST_CAUSES, str)}" if causes else ""


def _folded(fates: Iterable[_Fate]) -> list[str]:
    """Groups with the same fate share a line."""
    alike: dict[str, dict[str, int | None]] = defaultdict(dict)
    for group, count, fate in fates:
        alike[fate][group] = count
    lines = []
    for fate, counts in alike.items():
        known = [count for count in counts.values() if count is not None]
        total = counted(sum(known), "node") if len(known) == len(counts) else "all nodes"
        shares = len(counts) > 1 and len(known) == len(counts)
        names = (code(group) + f" ({count})" * shares for group, count in counts.items())
        lines.append(f"{listing(names, _MOST_GROUPS, str)}: {total} {fate}")
    return lines
