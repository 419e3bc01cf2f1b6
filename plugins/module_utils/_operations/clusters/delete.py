"""Deleting a cluster, whichever engine empties the cloud."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ..._common.concurrency import background
from ..._common.errors import Problem, Refused
from ..._plan.observe import Observation
from ..._plan.plan import Plan, make_plan
from ..._plan.resource import Kind
from ..._plan.values import Key
from ..._store.cluster_folder import ClusterFolder
from ..._store.lease import LEASE
from ..._store.leftovers import LeftoverConfig, LeftoverFiles, UnfinishedSpec, has_only_lost_its_spec
from ..._store.old_versions import OldVersions
from ..._store.ownership import is_owned_by_terraform
from ..._store.stored import COMPLETED, read_cluster, read_settings
from ..._store.stores import scheme_of
from ..engine import engine_of
from ..identity.subject import Purpose, Subject
from ..orchestration.deletion import Deletion
from ..risks.ownership import deleted_directly
from ..transaction import Proposal
from ..workspace import Workspace
from .request import ClusterTask


def propose_delete(workspace: Workspace, task: ClusterTask, folder: ClusterFolder) -> Proposal:
    folder.read_ahead([COMPLETED])
    workspace.expect_cloud()
    cluster = read_cluster(folder)
    if cluster is None:
        kinds: list[Kind] = [UnfinishedSpec(folder)]
        if task.purge_data and not has_only_lost_its_spec(folder):
            kinds.append(OldVersions(folder, purge_data=True))
        plan = make_plan(Observation(kinds), tuple)
        return Proposal(plan, ends_cluster=True, tidies=LEASE in folder.entries)
    if read_settings(folder).deletion_protection:
        remedy = "turn it off first, in a task with state: present and deletion_protection: false"
        raise Refused([Problem("deletion_protection", f"is on for {cluster.name}; {remedy}")])
    if task.applying.target == "terraform" and not is_owned_by_terraform(folder):
        cause = f"is terraform, but Terraform does not own {cluster.name}, so this would delete it directly"
        raise Refused([Problem("target", f"{cause}; leave it out to do that")])
    subject = Subject(workspace, folder, Purpose.DELETE, cluster, cluster)
    # Nodes cannot read a local store, so a cloud cluster of the same name is not this one.
    in_cloud = task.applying.apply and scheme_of(cluster.get("configBase", folder.base)) != "file"
    notes_beginning = in_cloud and subject.was_built
    if notes_beginning:
        background(subject.whereabouts)
    leftovers = LeftoverFiles(folder, subject.own_part, task.purge_data)
    versions = OldVersions(folder, task.purge_data, leftovers, [taken.place.url for taken in subject.taken])
    files = [LeftoverConfig(folder, notes_beginning), leftovers, versions]
    deletion = Deletion(subject, files, task.purge_data, task.applying.lifecycle_overrides)
    proposal = engine_of(task).cloud_deletion(deletion) if in_cloud else None
    proposal = proposal or _only_from_store(deletion, task.applying.apply)

    def prepare(guard: Callable[[], None]) -> None:
        if notes_beginning:  # or a re-run would take the emptied cloud for the wrong account
            guard()
            subject.begin("delete")

    plan = _saying_what_is_spared(subject, proposal.plan).adding(risks=deleted_directly(subject))
    return replace(proposal, plan=plan, prepare=prepare, ends_cluster=True, subject=subject)


def _only_from_store(deletion: Deletion, applies: bool) -> Proposal:
    subject = deletion.subject
    if subject.is_applied:
        field, remedy = ("spec.cloudProvider", "use engine: kops") if applies else ("apply", "leave it out")
        name = subject.cluster.name
        cause = f"{name} was provisioned, and deleting only its spec would leave the cloud resources behind"
        raise Refused([Problem(field, f"{cause}; {remedy}")])
    subject.look = lambda: None
    return Proposal(deletion.plan_for_store())


def _saying_what_is_spared(subject: Subject, plan: Plan) -> Plan:
    plan = plan.adding(kept=[(Key("files", taken.place.url), str(taken)) for taken in subject.taken])
    if not subject.namesake:
        return plan
    name, reason = subject.cluster.name, f"the one in the cloud is not this store's, as {subject.namesake}"
    return plan.adding(kept=[(Key("cluster", name), reason)], warnings=[f"Only the files of {name} go: {reason}."])
