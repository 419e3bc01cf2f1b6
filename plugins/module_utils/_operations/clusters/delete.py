"""Deleting a cluster: a plan in which nothing is wanted."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from ..._common.concurrency import background
from ..._common.errors import Problem, Refused
from ..._model.cloud import Cloud, Teardown
from ..._plan.observe import Observation
from ..._plan.plan import Plan, make_plan
from ..._plan.resource import Kind
from ..._plan.values import Key
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder
from ..._store.lease import LEASE
from ..._store.leftovers import LeftoverConfig, LeftoverFiles, UnfinishedSpec, has_only_lost_its_spec
from ..._store.old_versions import OldVersions
from ..._store.stored import COMPLETED, read_cluster, read_config, read_settings
from ..._store.stores import scheme_of
from ..._store.superseded import former_specs
from ..access import Access
from ..engine import kops_engine
from ..identity.subject import Purpose, Subject
from ..transaction import Proposal
from ..workspace import Workspace
from .lifecycles import lifecycle_overrides


def propose_delete(workspace: Workspace, folder: ClusterFolder) -> Proposal:
    params = workspace.task.params
    cluster = read_cluster(folder)
    if cluster is None:
        kinds: list[Kind] = [UnfinishedSpec(folder)]
        if params["purge_data"] and not has_only_lost_its_spec(folder):
            kinds.append(OldVersions(folder, purge_data=True))
        plan = make_plan(Observation(kinds), tuple)
        return Proposal(plan, ends_cluster=True, tidies=LEASE in folder.entries)
    if read_settings(folder).deletion_protection:
        remedy = "turn it off first, in a task with state: present and deletion_protection: false"
        raise Refused([Problem("deletion_protection", f"is on for {cluster.name}; {remedy}")])
    subject = Subject(workspace, folder, Purpose.DELETE, cluster, cluster)
    # Nodes cannot read a local store, so a cloud cluster of the same name is not this one.
    in_cloud = params["apply"] and scheme_of(cluster.get("configBase", folder.base)) != "file"
    notes_beginning = in_cloud and subject.was_built
    if notes_beginning:
        background(subject.whereabouts)
    leftovers = LeftoverFiles(folder, subject.own_part, params["purge_data"])
    versions = OldVersions(folder, params["purge_data"], leftovers, [taken.place.url for taken in subject.taken])
    files = [LeftoverConfig(folder, notes_beginning), leftovers, versions]
    proposal = _proposal(subject, files, in_cloud)
    _say_what_is_spared(subject, proposal.plan)

    def prepare(guard: Callable[[], None]) -> None:
        if notes_beginning:  # or a re-run would take the emptied cloud for the wrong account
            guard()
            subject.begin("delete")

    return replace(proposal, prepare=prepare, subject=subject)


def _proposal(subject: Subject, files: Sequence[Kind], in_cloud: bool) -> Proposal:
    params = subject.workspace.task.params
    if in_cloud and (kops := kops_engine(params)):
        in_store, access = (
            make_plan(Observation(files), tuple),
            Access(subject.workspace, subject.folder, subject.cluster),
        )
        if subject.cloud and subject.namesake:
            return Proposal(in_store, ends_cluster=True)
        return kops.with_cloud_deletion(access, subject, in_store)
    if in_cloud and subject.cloud:
        return Proposal(_plan_with_cloud(subject, subject.cloud, files), ends_cluster=True)
    if subject.is_applied:
        field, remedy = ("spec.cloudProvider", "use engine: kops") if params["apply"] else ("apply", "leave it out")
        name = subject.cluster.name
        cause = f"{name} was provisioned, and deleting only its spec would leave the cloud resources behind"
        raise Refused([Problem(field, f"{cause}; {remedy}")])
    subject.look = lambda: None
    return Proposal(make_plan(Observation(files), tuple), ends_cluster=True)


def _plan_with_cloud(subject: Subject, cloud: Cloud, files: Sequence[Kind]) -> Plan:
    params = subject.workspace.task.params

    def earlier() -> list[Cluster]:
        return [*former_specs(subject.folder), *filter(None, [read_config(subject.home, COMPLETED)])]

    kinds = [*files, *cloud.kinds(Teardown(params["purge_data"]), earlier)]
    lifecycles = lifecycle_overrides(params["lifecycle_overrides"], kinds)
    seen = Observation(kinds)
    subject.look = lambda: cloud.traces(seen)
    plan = make_plan(seen, tuple, lifecycles)
    return make_plan(Observation(files), tuple) if subject.namesake else plan


def _say_what_is_spared(subject: Subject, plan: Plan) -> None:
    plan.kept += [(Key("files", taken.place.url), str(taken)) for taken in subject.taken]
    if subject.namesake:
        reason = f"the one in the cloud is not this store's, as {subject.namesake}"
        plan.kept.append((Key("cluster", subject.cluster.name), reason))
        plan.warnings.append(f"Only the files of {subject.cluster.name} go: {reason}.")
