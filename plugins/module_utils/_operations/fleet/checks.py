"""The questions that a fleet report asks of each cluster. No answer holds a value from a spec, which may be secret."""

from __future__ import annotations

import datetime
from collections import Counter
from collections.abc import Callable

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._common.errors import KopsError
from ..._pki.stored import stored_keysets
from ..._plan.plan import Change, changed_fields
from ..._plan.redact import shown
from ..._release.known import RELEASES
from ..._store import history
from ..._store.etcd_backups import backup_stores, list_backups
from ..._store.files import FILE
from ..._store.kinds import SPEC
from ..._store.stored import KOPS_VERSION_FILE
from ..access import Access
from ..engine import engine_of, planner_to_look
from ..keys.info import described_keypair
from ..orchestration.converge import propose_converge
from ..task import Applying
from ..upgrades.advice import Question, upgrade_advice, with_pinned_machines


def now() -> datetime.datetime:
    return datetime.datetime.now(datetime.timezone.utc)


def timestamp(moment: datetime.datetime) -> str:
    return f"{moment.astimezone(datetime.timezone.utc):%Y-%m-%dT%H:%M:%SZ}"


def applied_by(access: Access) -> str | None:
    """The version of kOps."""
    return (access.home.read(KOPS_VERSION_FILE) or b"").decode().strip() or None


def _drifted_fields(change: Change) -> list[str]:
    """A file has the one field `content`, so those inside it are named."""
    if change.key.kind in (FILE, SPEC):
        return sorted({item.field.removeprefix("content.") for item in change.differences})
    return sorted(changed_fields(change.differences))


def images(access: Access) -> Json:
    """By group. One that leaves its image to kOps has none."""
    return {group.name: group.get("image") for group in with_pinned_machines(access).groups}


def upgrade(access: Access) -> Json:
    return upgrade_advice(access, Question())


def last_change(access: Access) -> Json | None:
    """The newest record of the history. Its summary holds values of the spec, and so stays out."""
    record = history.last_change(access.folder)
    return shown({name: fact for name, fact in record.facts().items() if name != "summary"}) if record else None


def drift(access: Access) -> Json:
    """What `kops_cluster` would do, given the name alone."""
    if (version := applied_by(access)) not in RELEASES:
        raise KopsError(f"kOps {version} last applied it, and only {', '.join(RELEASES)} can be compared.")
    planner = planner_to_look(access.workspace, access.folder, Applying())
    plan = propose_converge(planner).plan
    changes = [
        {
            "action": change.action,
            "kind": change.key.kind,
            "name": change.key.name,
            "fields": _drifted_fields(change) if change.action == "update" else [],
        }
        for change in [*plan.changes, *plan.skipped]
    ]
    return {"changes": changes, "needs_roll": sorted(plan.rolls)}


def health(access: Access) -> Json:
    status = engine_of(access.workspace.task).watch_health(access, 0)
    instances = [instance for instance in status["instances"] if instance["state"] != "warm"]
    groups = status["instance_groups"]
    return {
        "healthy": status["healthy"],
        "failures": [failure["message"] for failure in status["failures"]],
        "instances": len(instances),
        "ready": sum(instance["ready"] for instance in instances),
        "kubelet_versions": dict(Counter(sorted(filter(None, (each["kubelet_version"] for each in instances))))),
        "pending_rolls": {name: group["needs_update"] for name, group in groups.items() if group["needs_update"]},
    }


def certificates(access: Access) -> list[Json]:
    """The primary one of each keyset, the first to expire first."""
    keysets = stored_keysets(access.home, access.cluster).values()
    keypairs = (described_keypair(keyset, item) for keyset in keysets for item in keyset.items)
    primaries = (keypair for keypair in keypairs if keypair["primary"] and keypair["not_after"])
    ordered = sorted(primaries, key=lambda keypair: keypair["not_after"])
    return [{key: keypair[key] for key in ("keyset", "not_after", "days_left")} for keypair in ordered]


def backups(access: Access) -> list[Json]:
    """The newest of each etcd cluster."""
    stores = backup_stores(access.home, access.cluster)

    def newest(etcd: str) -> Json:
        taken = next((backup.time for backup in list_backups(access.home, etcd, stores[etcd])), None)
        return {
            "etcd": etcd,
            "taken_at": taken and timestamp(taken),
            "age": taken and max(0, int((now() - taken).total_seconds())),
        }

    return parallel(newest, stores)


CHECKS: dict[str, Callable[[Access], object]] = {
    "drift": drift,
    "health": health,
    "certificates": certificates,
    "backups": backups,
    "upgrade": upgrade,
    "images": images,
    "last_change": last_change,
}
