"""Which backups a request means."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime, timedelta, timezone

from ..._common.errors import Problem, Refused
from ..._common.log import log
from ..._store.etcd_backups import Backup, time_of_name
from .backups import Backups, shown_time

MAIN, LATEST = "main", "latest"
# etcd-manager thins recent backups out to one an hour, for each etcd cluster on its own.
_USUAL_GAP = timedelta(hours=1)
_SEE_LIST = "kops_etcd_backup_info lists the backups"


def refusal(message: str) -> Refused:
    return Refused([Problem("backup", message)])


def choose(request: str, backups: Backups) -> dict[str, Backup]:
    """One backup of `main`, and the nearest of each other etcd cluster that has any."""
    if not backups.get(MAIN):
        raise refusal(f"etcd {MAIN} has no finished backup; check name and state_store, or give source")
    named = {etcd: each for etcd, listed in backups.items() for each in listed if each.name == request}
    if not named:
        named = {MAIN: backups[MAIN][0] if request == LATEST else _last_before(request, backups[MAIN])}
    anchor = named.get(MAIN) or next(iter(named.values()))
    chosen = {etcd: named.get(etcd) or _nearest(anchor.time, listed) for etcd, listed in backups.items() if listed}
    for backup in (each for each in chosen.values() if abs(each.time - anchor.time) > _USUAL_GAP):
        log.warning("The nearest backup of etcd %s is from %s.", backup.etcd, shown_time(backup.time))
    return chosen


def _nearest(moment: datetime, backups: Sequence[Backup]) -> Backup:
    return min(backups, key=lambda backup: abs(backup.time - moment))


def _last_before(request: str, backups: Sequence[Backup]) -> Backup:
    if time_of_name(request):
        raise refusal(f"there is no finished backup {request}; {_SEE_LIST}")
    try:
        moment = datetime.fromisoformat(request.replace("Z", "+00:00"))
    except ValueError:
        remedy = f"give {LATEST}, a time such as 2026-03-01T14:30:00Z, or a name; {_SEE_LIST}"
        raise refusal(f"{request!r} is neither a backup's name nor a time; {remedy}") from None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=timezone.utc)
    if found := next((backup for backup in backups if backup.time <= moment), None):
        return found
    raise refusal(f"no backup is as old as {request}; the oldest is {backups[-1].name}")


def spoken(span: timedelta) -> str:
    """In its two largest units."""
    left = max(0, int(span.total_seconds()))
    parts: list[str] = []
    for unit, seconds in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        count, left = divmod(left, seconds)
        if count or parts or unit == "s":
            parts.append(f"{count} {unit}")
    return " ".join(parts[:2])
