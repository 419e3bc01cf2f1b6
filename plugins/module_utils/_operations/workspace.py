"""What a task's connection options lead to: the state store and the clouds."""

from __future__ import annotations

import os
import re
from functools import cached_property

from .._assets.registry import Registries
from .._common.concurrency import Memo
from .._common.errors import Problem, Refused
from .._common.shared_lists import SharedLists
from .._model.cloud import Cloud
from .._sessions.sessions import Sessions
from .._spec.channel import Channel
from .._spec.cluster import Cluster
from .._spec.flags import FeatureFlags
from .._spec.lookup import Lookup
from .._spec.pins import with_pins
from .._store.cluster_folder import ClusterFolder
from .._store.stored import CONFIG
from .._store.stores import SCHEMES, Stores, scheme_of
from .task import Task

_SANDBOX_STORE = "s3://kops-state"
_STORE_URL = re.compile(r"file:///.+|(?!file)\w+://[\w.-]+(/[^\s?#]*)?")
_CLUSTER_NAME = re.compile(r"[a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?")


def is_cluster_name(name: str) -> bool:
    return bool(_CLUSTER_NAME.fullmatch(name))


class Workspace:
    def __init__(self, task: Task) -> None:
        self.task = task
        self.sandboxed = task.mock
        self.flags = FeatureFlags(task.feature_flags)
        self.shared_lists: SharedLists | None = None
        self.connect()

    def connect(self) -> None:
        """With new sessions, which a forked process needs too."""
        task = self.task
        self.sessions = Sessions() if self.sandboxed else Sessions(task.aws, task.gcp, task.openstack)
        self.stores = Stores(self.sessions)
        self.registries = Registries(self.sessions.http, os.environ)
        self.channel: Memo[str | None, Channel] = Memo(lambda location: Channel(location, self.read))

    @cached_property
    def state_store(self) -> str:
        url = (self.task.state_store or (_SANDBOX_STORE if self.sandboxed else "")).strip()
        url = f"file://{url}" if url.startswith("/") else url
        if not _STORE_URL.fullmatch(url) or scheme_of(url) not in SCHEMES:
            cause = f"{url!r} is not a store's address" if url else "is missing, and KOPS_STATE_STORE is not set"
            remedy = f"give one such as s3://my-bucket; the known kinds are {', '.join(SCHEMES)}"
            raise Refused([Problem("state_store", f"{cause}; {remedy}")])
        return url.rstrip("/")

    def folder(self, name: str) -> ClusterFolder:
        """A fresh view of the cluster's folder."""
        if not is_cluster_name(name):
            remedy = "use a DNS name in lower case, such as demo.k8s.local"
            raise Refused([Problem("metadata.name", f"{name!r} cannot name a cluster; {remedy}")])
        folder = ClusterFolder(self.stores, f"{self.state_store}/{name}")
        folder.read_ahead([CONFIG])
        return folder

    def expect_cloud(self) -> None:
        """Uses the wait for the store. A store on S3 makes AWS likely, and EC2's description takes 40 ms to read."""
        if scheme_of(self.state_store) == "s3" and not self.task.aws.s3_endpoint:
            self.sessions.aws.api("s3")
            self.sessions.aws.preload("ec2")

    def read(self, url: str) -> bytes | None:
        if scheme_of(url) in ("http", "https"):
            return self.sessions.http.get(url)
        blob = self.stores.of(url).read(url)
        return blob.data if blob else None

    def lookup(self, cluster: Cluster) -> Lookup:
        cloud = self.cloud(cluster)
        return cloud.lookup if cloud else Lookup()

    def cloud(self, cluster: Cluster) -> Cloud | None:
        """None for a provider that cannot be provisioned."""
        if cluster.cloud == "aws":
            from .._aws.cloud import AwsCloud

            return AwsCloud(self.sessions.aws, cluster, self.shared_lists)
        if cluster.cloud == "gce":
            from .._gce.cloud import GceCloud

            # It has to know the bucket, on which it grants roles.
            return GceCloud(self.sessions.google, with_pins(cluster, {}, self.state_store, Lookup()))
        if cluster.cloud == "openstack":
            from .._openstack.cloud import OpenStackCloud

            return OpenStackCloud(self.sessions.openstack, cluster)
        return None
