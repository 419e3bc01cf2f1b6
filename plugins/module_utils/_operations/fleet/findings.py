"""Which of a cluster's facts need somebody's attention."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.data import Json

# From worst to best.
LEVELS = CRITICAL, WARNING, OK = "critical", "warning", "ok"
# A cluster is no worse for it if one of these checks fails, as when its channel cannot be reached.
_ONLY_INFORMING = ("upgrade", "images", "last_change")


def judged(entry: Json, expiry_days: int, backup_age: int) -> Json:
    """`entry` with its findings, the worst first, and its status."""
    found = sorted(_findings(entry, expiry_days, backup_age), key=lambda finding: LEVELS.index(finding[0]))
    findings = [{"level": level, "check": check, "message": message} for level, check, message in found]
    return entry | {"findings": findings, "status": found[0][0] if found else OK}


def _findings(entry: Json, expiry_days: int, backup_age: int) -> Iterator[tuple[str, str, str]]:
    if not entry["applied"]:
        yield WARNING, "drift", "The spec is stored, but has never been applied."
    for check, message in entry["errors"].items():
        yield WARNING if check in _ONLY_INFORMING else CRITICAL, check, f"Could not be checked: {message}"
    if entry["drift"] and (changes := entry["drift"]["changes"]):
        yield WARNING, "drift", f"Applying the stored spec would make {_counted(len(changes), 'change')}."
    if health := entry["health"]:
        yield from ((CRITICAL, "health", failure) for failure in health["failures"])
        for group, count in health["pending_rolls"].items():
            yield WARNING, "rolls", f"{group} has {_counted(count, 'instance')} to replace."
    for certificate in entry["certificates"] or ():
        keyset, days, date = certificate["keyset"], certificate["days_left"], certificate["not_after"][:10]
        if days < 0:
            yield CRITICAL, "certificates", f"{keyset} expired on {date}."
        elif days < expiry_days:
            yield WARNING, "certificates", f"{keyset} expires in {_counted(days, 'day')}, on {date}."
    for backup in entry["backups"] or ():
        if backup["age"] is None:
            yield CRITICAL, "backups", f"etcd {backup['etcd']} has no backup."
        elif backup["age"] > backup_age:
            yield WARNING, "backups", f"The last backup of etcd {backup['etcd']} is from {backup['taken_at']}."
    if upgrade := entry["upgrade"]:
        for blocker in upgrade["blockers"]:
            yield WARNING, "upgrade", f"{blocker['resource']} blocks the upgrade: {blocker['message']}"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
