"""The cluster that is restored: its files, and what the cloud still has of it."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from ..._kube.errors import KubeError
from ..._model.etcd_members import Member, members_of
from ..._model.fleet import CloudGroup, Instance
from ..._pki.layout import KEYS, SECRETS, key_store, secret_store
from ..._plan.plan import Plan
from ..._plan.risks import Hazard, Risk
from ..._store.cluster_folder import ClusterFolder
from ..._store.etcd_backups import backup_stores, files_in
from ..._store.etcd_control import COMMAND_FILE, EtcdControl
from ..._store.stored import home_of, read_config
from ..access import open_access
from ..engine import engine_of
from ..identity.check import checked_for_identity
from ..identity.places import normal_url
from ..identity.subject import Purpose, Subject
from ..orchestration.converge import propose_converge
from ..orchestration.spec_update import Intent
from ..transaction import Proposal
from ..workspace import Workspace
from .task import RestoreTask

SERVING_ROLES = ("ControlPlane", "APIServer")


def label_of(member: Member) -> str:
    return f"{member.etcd}/{member.name}"


def beyond_volumes(risks: Collection[Risk]) -> list[Risk]:
    """Replacing lost volumes is what a restore is asked to do."""
    return [risk for risk in risks if risk.hazard is not Hazard.ETCD_VOLUME_REPLACED]


class Site:
    """One look. Each part is read when it is first needed."""

    def __init__(self, task: RestoreTask) -> None:
        self.task, self.workspace = task, Workspace(task)
        self.access = access = open_access(self.workspace, task.name)
        self.folder, self.cluster = access.folder, access.cluster
        self.subject = Subject(self.workspace, self.folder, Purpose.ROLL, self.cluster, self.cluster)
        stores = backup_stores(access.home, self.cluster)
        self.controls = {etcd: EtcdControl(self.workspace.stores.of(url), url) for etcd, url in stores.items()}

    @cached_property
    def source(self) -> ClusterFolder:
        """The folder that has the backups."""
        given = (self.task.source or "").strip()
        return self.folder.at(normal_url(given)) if given else self.folder

    @cached_property
    def groups(self) -> dict[str, CloudGroup]:
        return self.access.fleet.groups()

    def identity_risks(self) -> list[Risk]:
        """Refuses a cluster whose cloud or locations are another's."""
        return beyond_volumes(checked_for_identity(self.subject, Plan({})).risks)

    @cached_property
    def lost_members(self) -> list[Member]:
        """A member that was added to the spec and never applied has lost nothing."""
        subject = self.subject
        volumes = subject.traces.etcd_volumes if subject.traces else ()
        return [member for member in self._members if not any(map(member.has_volume_named, volumes))]

    @cached_property
    def _members(self) -> list[Member]:
        return list(self.subject.footprint.members) or members_of(self.cluster)

    def keeps_quorum(self, etcd: str) -> bool:
        own = [member for member in self._members if member.etcd == etcd]
        return sum(member not in self.lost_members for member in own) > len(own) // 2

    def group_names(self, roles: Collection[str]) -> set[str]:
        return {group.name for group in self.cluster.groups if group.role in roles}

    def instances(self, groups: Collection[str]) -> list[Instance]:
        """As they are now, without those that are ending or in a warm pool."""
        listed = (each for group in self.access.fleet.groups().values() for each in group.instances)
        return [each for each in listed if each.group in groups and each.state in ("pending", "running")]

    def commands(self) -> list[str]:
        """The URLs of all that wait."""
        return [
            f"{control.url}/{path}"
            for control in self.controls.values()
            for path in files_in(self.access.home, control.url)
            if path.startswith("control/") and path.endswith(f"/{COMMAND_FILE}")
        ]

    def keys_to_copy(self) -> dict[str, str]:
        """Where each goes, by its URL in the source. Only a cluster that was never applied takes them."""
        if self.source is self.folder or self.access.is_provisioned:
            return {}
        old, home = read_config(self.source), self.access.home
        old_home = home_of(self.source, old) if old else self.source
        places = {
            old_home.url(f"{key_store(old) if old else KEYS}/private"): home.url(f"{key_store(self.cluster)}/private"),
            old_home.url(secret_store(old) if old else SECRETS): home.url(secret_store(self.cluster)),
        }
        return {
            f"{there}/{path}": f"{here}/{path}"
            for there, here in places.items()
            for path in files_in(old_home, there).keys() - files_in(home, here).keys()
            if path and not path.endswith("/")
        }

    def propose_apply(self) -> Proposal:
        """Of the stored spec, from a fresh look."""
        workspace = Workspace(self.task)
        planner = engine_of(self.task).planner(workspace, workspace.folder(self.task.name), Intent(self.task.applying))
        proposal = propose_converge(planner)
        return replace(proposal, plan=checked_for_identity(planner.subject, proposal.plan))

    def data_began(self) -> str | None:
        """When the data that the API serves was first made. None if it does not answer."""
        try:
            namespace = self.access.client.with_patience(2).request("GET", "/api/v1/namespaces/kube-system")
        except KubeError:
            return None
        return str(namespace["metadata"]["creationTimestamp"])
