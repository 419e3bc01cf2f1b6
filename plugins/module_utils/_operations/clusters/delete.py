"""Deleting a cluster: a plan in which nothing is wanted."""

from __future__ import annotations

from ..._common.errors import Problem, Refused
from ..._model.cloud import Teardown
from ..._plan.observe import Observation
from ..._plan.plan import make_plan
from ..._plan.resource import Kind
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder
from ..._store.lease import LEASE
from ..._store.leftovers import LeftoverConfig, LeftoverFiles, UnfinishedSpec
from ..._store.stored import COMPLETED, KOPS_VERSION_FILE, home_of, read_cluster, read_config, read_settings
from ..._store.stores import scheme_of
from ..._store.superseded import former_specs
from ..access import Access
from ..engine import kops_engine
from ..transaction import Proposal
from ..workspace import Workspace
from .lifecycles import lifecycle_overrides


def propose_delete(workspace: Workspace, folder: ClusterFolder) -> Proposal:
    params = workspace.task.params
    cluster = read_cluster(folder)
    if cluster is None:
        plan = make_plan(Observation([UnfinishedSpec(folder)]), tuple)
        return Proposal(plan, ends_cluster=True, tidies=LEASE in folder.entries)
    if read_settings(folder).deletion_protection:
        remedy = "turn it off first, in a task with state: present and deletion_protection: false"
        raise Refused([Problem("deletion_protection", f"is on for {cluster.name}; {remedy}")])
    kinds: list[Kind] = [LeftoverConfig(folder), LeftoverFiles(folder, cluster, params["purge_data"])]
    home = home_of(folder, cluster)
    # Nodes cannot read a local store, so a cloud cluster of the same name is not this one.
    in_cloud = params["apply"] and scheme_of(home.base) != "file"
    if in_cloud and (kops := kops_engine(params)):
        return kops.with_cloud_deletion(Access(workspace, folder, cluster), make_plan(Observation(kinds), tuple))
    cloud = workspace.cloud(cluster) if in_cloud else None
    if cloud:

        def earlier() -> list[Cluster]:
            return [*former_specs(folder), *filter(None, [read_config(home, COMPLETED)])]

        kinds += cloud.kinds(Teardown(params["purge_data"]), earlier)
    elif KOPS_VERSION_FILE in home.entries:
        field, remedy = ("spec.cloudProvider", "use engine: kops") if params["apply"] else ("apply", "leave it out")
        cause = f"{cluster.name} was provisioned, and deleting only its spec would leave the cloud resources behind"
        raise Refused([Problem(field, f"{cause}; {remedy}")])
    lifecycles = lifecycle_overrides(params["lifecycle_overrides"], kinds) if cloud else {}
    return Proposal(make_plan(Observation(kinds), tuple, lifecycles), ends_cluster=True)
