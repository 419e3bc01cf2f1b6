"""The check before any write, that spec, store and cloud describe the same cluster."""

from __future__ import annotations

from collections.abc import Iterator

from ..._common.errors import Problem, refuse
from ..._plan.plan import Plan
from ..._store.progress import is_applied
from ..._store.restoring import read_restore
from ..._store.stored import COMPLETED, CONFIG
from ..._store.superseded import former_specs
from ..access import Access
from .losses import losses
from .places import lies_in, normal_url
from .subject import Purpose, Subject

_OWN_PLACE = "give this cluster a location of its own, or leave the field out"
_IF_GONE = "If that cluster no longer exists, delete its files there first."


def checked_for_identity(subject: Subject, plan: Plan) -> Plan:
    """Refuses what is another cluster's, which nothing can allow. What the cluster has lost joins the plan's risks."""
    if subject.purpose is Purpose.RECOVER:  # What is lost may be the very evidence that a location is this cluster's.
        refuse(Problem(each.place.field, f"{each}. {_IF_GONE}") for each in subject.taken if each.owner)
        return plan
    if subject.purpose is not Purpose.DELETE:  # whose plan holds only what is the cluster's
        refuse(_store_problems(subject))
        plan = _sparing_former_places(subject, plan)
        if subject.purpose is Purpose.STORE or (subject.purpose is Purpose.KEYS and not subject.is_applied):
            return plan
        refuse(_cloud_problems(subject))
    return plan.adding(risks=losses(subject, plan))


def check_before_roll(access: Access) -> None:
    """A new instance could not boot without what is lost, and an old one may hold the last copy of it."""
    refuse(_restore_problems(access))
    subject = Subject(access.workspace, access.folder, Purpose.ROLL, access.cluster, access.cluster)
    plan = checked_for_identity(subject, Plan({}))
    remedy = "To go on without it, run kops_cluster with {} in allow_risks first."
    refuse(Problem(risk.resource, f"{risk.message} {remedy.format(risk.hazard.value)}") for risk in plan.risks)


def _restore_problems(access: Access) -> Iterator[Problem]:
    """A new control-plane instance would carry out the commands that a killed restore has left."""
    record = read_restore(access.folder)
    if record and record.stage == "restore" and not record.withdrawn:
        remedy = f"finish it with the role kopsible.kops.restore and the backup {record.request}"
        yield Problem("name", f"the restore of etcd that began at {record.started} is unfinished; {remedy}")


def _store_problems(subject: Subject) -> Iterator[Problem]:
    for taken in subject.taken:
        yield Problem(taken.place.field, f"{taken}; {_OWN_PLACE}. {_IF_GONE}")
    if subject.stored is None and is_applied(subject.folder):
        cause = f"{subject.folder.base} holds an applied cluster that has lost its file {CONFIG}"
        remedy = f"bring it back with the role recover_store or with kops_backup, or else copy {COMPLETED} to it"
        yield Problem("state_store", f"{cause}; {remedy}")


def _cloud_problems(subject: Subject) -> Iterator[Problem]:
    if subject.namesake:
        cause = f"the cloud already runs a {subject.cluster.name} that is not this store's, as {subject.namesake}"
        yield Problem(
            "state_store", f"{cause}; use that cluster's store, check the credentials, or choose another name"
        )


def _sparing_former_places(subject: Subject, plan: Plan) -> Plan:
    """Files go from a location that leaves the spec, unless it was another cluster's all along."""
    leaving = [change for change in plan.changes if change.action == "delete" and "://" in change.key.name]
    if not (leaving and subject.stored):
        return plan
    for spec in (*former_specs(subject.folder), subject.stored):
        for taken in subject.places.taken(spec):
            for change in leaving:
                if change in plan.changes and lies_in(normal_url(change.key.name), taken.place.url):
                    plan = plan.without([change]).adding(kept=[(change.key, str(taken))])
    return plan
