"""The way to a stored cluster's instances and to its Kubernetes API, with credentials made on the spot."""

from __future__ import annotations

import datetime
import getpass
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING

from .._common.concurrency import WORKERS
from .._common.errors import KopsError, Problem, Refused
from .._kube.client import Client
from .._kube.connection import Credentials, Endpoint, checked_url
from .._model.cloud import Cloud
from .._model.fleet import Fleet
from .._pki.certificates import Keypair, issue_client
from .._pki.keyset import Keyset
from .._pki.resources import CLUSTER_CA, read_keyset
from .._spec.cluster import Cluster
from .._spec.lookup import Lookup
from .._spec.pins import with_pins
from .._store.cluster_folder import ClusterFolder
from .._store.progress import is_applied
from .._store.stored import GROUPS, home_of, read_cluster, read_config, read_settings
from .workspace import Workspace

if TYPE_CHECKING:
    from .._kops.kops import Kops
    from .._roll.origins import Judge

ADMIN_GROUP = "system:masters"
_LIFETIME = datetime.timedelta(hours=1)
# Where the load balancer ends TLS itself, this port passes client certificates through.
_PASS_THROUGH_PORT = 8443


class Access:
    """Each part is looked up when it is first needed."""

    def __init__(self, workspace: Workspace, folder: ClusterFolder, cluster: Cluster) -> None:
        self.workspace = workspace
        self.folder = folder
        # As stored, with its groups.
        self.cluster = cluster
        self.home = home_of(folder, cluster)
        given = workspace.task.api_server
        self._given_url = checked_url(given, "api_server") if given else None

    @property
    def is_provisioned(self) -> bool:
        return is_applied(self.home)

    @cached_property
    def cloud(self) -> Cloud:
        if cloud := self.workspace.cloud(self.cluster):
            return cloud
        raise Refused([Problem("spec.cloudProvider", f"{self.cluster.cloud!r} is not built in; use engine: kops")])

    @cached_property
    def fleet(self) -> Fleet:
        fleet = self.cloud.fleet()
        fleet.judge = self.judge.judged
        return fleet

    @cached_property
    def judge(self) -> Judge:
        from .._roll.origins import Judge

        return Judge(self.folder, self.home, self.cluster)

    def kops(self, cluster: Cluster | None = None) -> AbstractContextManager[Kops]:
        """Opens the user's kops with this spec, or with another. Machine types and images stay as they are pinned."""
        from .._kops.kops import open_kops

        workspace, pins = self.workspace, read_settings(self.folder).pins
        effective = with_pins(cluster or self.cluster, pins, workspace.state_store, Lookup())
        return open_kops(workspace.task, workspace.sessions, effective)

    @cached_property
    def authority(self) -> Keyset:
        if keyset := read_keyset(self.home, self.cluster, CLUSTER_CA):
            return keyset
        raise KopsError(f"{self.cluster.name} has no CA in the state store yet. Apply it with kops_cluster first.")

    def api_url(self, internal: bool = False) -> str:
        """The option `api_server`, or else what kOps would put into an admin's kubeconfig."""
        if self._given_url:
            return self._given_url
        cluster = self.cluster
        host = cluster.get("masterPublicName") or f"api.{cluster.name}"
        if internal:
            host = cluster.api_internal_name
        elif cluster.has("api.loadBalancer") or _has_only_machines(cluster):
            if self.workspace.task.uses_kops and not self.workspace.cloud(cluster):
                with self.kops() as kops:
                    return kops.api_url
            host = self.fleet.api_host() or host
        ends_tls = cluster.get("api.loadBalancer.sslCertificate") and cluster.get("api.loadBalancer.class") == "Network"
        return f"https://{f'[{host}]' if ':' in host else host}" + (f":{_PASS_THROUGH_PORT}" if ends_tls else "")

    def endpoint(self, internal: bool = False) -> Endpoint:
        return Endpoint(self.api_url(internal), self.authority.bundle, self.cluster.api_internal_name)

    def client_keypair(self, user: str | None, groups: Sequence[str], lifetime: datetime.timedelta) -> Keypair:
        """Without a user, it is named after whoever runs the task."""
        return issue_client(self.authority.signer, user or _user_name(), groups, lifetime)

    def admin_keypair(self) -> Keypair:
        return self.client_keypair(None, [ADMIN_GROUP], _LIFETIME)

    @cached_property
    def client(self) -> Client:
        def credentials() -> Credentials:
            keypair = self.admin_keypair()
            return Credentials(keypair.certificate, keypair.private_key, renew_after=_LIFETIME.total_seconds() / 2)

        relocate = self.endpoint if _has_only_machines(self.cluster) else None
        return Client(self.endpoint(), credentials, relocate=relocate)


def find_access(workspace: Workspace, name: str) -> Access | None:
    """None if no such cluster is stored."""
    folder = workspace.folder(name)
    cluster = read_cluster(folder)
    return Access(workspace, folder, cluster) if cluster else None


def open_access(workspace: Workspace, name: str) -> Access:
    return _required(workspace, name, workspace.folder(name))


def _required(workspace: Workspace, name: str, folder: ClusterFolder) -> Access:
    if cluster := read_cluster(folder):
        return Access(workspace, folder, cluster)
    remedy = "check the name and state_store, or create it with kops_cluster"
    raise Refused([Problem("name", f"no cluster {name} is stored in {workspace.state_store}; {remedy}")])


def open_api_access(workspace: Workspace, name: str) -> Access:
    """Good only for reaching the API. Hundreds of groups are not read if its address does not depend on them."""
    folder = workspace.folder(name)
    if len(folder.paths(GROUPS)) > WORKERS and (cluster := read_config(folder)) and _has_plain_address(cluster):
        return Access(workspace, folder, cluster)
    return _required(workspace, name, folder)


def _has_plain_address(cluster: Cluster) -> bool:
    """An internal load balancer on Google Cloud is in the control plane's subnets."""
    if cluster.has("api.loadBalancer"):
        return cluster.cloud == "aws" or (cluster.cloud == "gce" and cluster.get("api.loadBalancer.type") == "Public")
    return not _has_only_machines(cluster)


def _has_only_machines(cluster: Cluster) -> bool:
    """Whether the API has no lasting address."""
    return not (cluster.has("api.loadBalancer") or cluster.publishes_dns_records or cluster.has("masterPublicName"))


def _user_name() -> str:
    """What the cluster's audit log shows. A common name has at most 64 bytes."""
    try:
        return f"kubecfg-{getpass.getuser()}".encode()[:64].decode(errors="ignore")
    except (KeyError, OSError):  # a container's user may have no name
        return "kubecfg"
