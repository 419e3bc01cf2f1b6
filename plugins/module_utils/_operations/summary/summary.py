"""Tasks' results as Markdown for a pull request. It reads only results, which hold no secret, and asks nobody."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from ..._common.data import Json
from .markdown import Section, code, document, listing, prose
from .nodes import node_lines, remaining_lines
from .resources import count_lines, deletion_lines
from .spec_edits import spec_edits

MOST_LINES = 40
_MOST_MESSAGES, _MOST_NAMES = 3, 4
# The section on nodes says the same, with numbers and causes.
_TOLD_WITH_NODES = ("nodes-drained", "nodes-outdated")


def summary_of(name: str, results: Sequence[Json], planned: bool) -> str:
    """`results` are those of the tasks of one run, in order. With `planned`, none of it has been done yet."""
    changes = _changes(results)
    sections = [
        Section("Risks", _risk_lines(results, planned), is_vital=True),
        Section("Spec", spec_edits(changes)),
        Section("Nodes", node_lines(results, planned)),
        Section("Still to do", remaining_lines(results, planned)),
        Section("Deletions", deletion_lines(changes)),
        Section("Other changes", count_lines(changes)),
        Section("Left for Terraform", _delegated_lines(results)),
    ]
    is_changed = bool(changes) or any(result.get("changed") or result.get("replaced") for result in results)
    title = "No changes to" if not is_changed else "Plan for" if planned else "Changes to"
    return document(f"{title} {code(name)}", sections, MOST_LINES)


def with_summary(name: str, result: Json, planned: bool) -> Json:
    return result | {"summary": summary_of(name, [result], planned)}


def _changes(results: Sequence[Json]) -> list[Json]:
    of_stores = [_bucket_change(result) for result in results if "enabled" in result and result["changed"]]
    return [*of_stores, *(change for result in results for change in result.get("plan", {}).get("changes", ()))]


def _bucket_change(result: Json) -> Json:
    action, fields = "create" if result["created"] else "update", [{"field": name} for name in result["enabled"]]
    return {"action": action, "kind": "state store", "name": result["state_store"], "fields": fields}


def _risk_lines(results: Sequence[Json], planned: bool) -> list[str]:
    """Each kind of risk has one line, so that many of one kind never push another out of sight."""
    resources: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    pending = set()
    for risk in (risk for result in results for risk in result.get("plan", {}).get("risks", ())):
        if risk["name"] not in _TOLD_WITH_NODES:
            resources[risk["name"]][risk["message"]].append(risk["resource"])
            pending.update([risk["name"]] * (planned and risk["needs_approval"]))
    lines = []
    for name, by_message in resources.items():
        told = [f"{listing(each, _MOST_NAMES)}: {prose(message)}" for message, each in by_message.items()]
        if len(told) > _MOST_MESSAGES:
            told[_MOST_MESSAGES:] = [f"The task's result lists {len(told) - _MOST_MESSAGES} more."]
        lines.append(f"**{name}**{' (needs approval)' * (name in pending)} {' '.join(told)}")
    return lines


def _delegated_lines(results: Sequence[Json]) -> list[str]:
    """Only the last plan counts, as Terraform may have run since an earlier one."""
    plan: Json = next(
        (
            result["plan"]
            for result in reversed(results)
            if result.get("plan", {}).get("changes") or "apply_first" in result
        ),
        {},
    )
    changes = plan.get("delegated", [])
    return [*(f"Delete {line}" for line in deletion_lines(changes)), *count_lines(changes)]
