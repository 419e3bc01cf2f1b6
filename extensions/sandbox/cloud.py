"""What a cloud gives the sandbox. To add one, implement `Cloud` and list it in `clouds.PLUGINS`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from .messages import Request, Response

Refusal = Literal["throttled", "server_error", "expired", "denied"]
# Why an instance does not launch: a quota, a lack of capacity, or the key of its encrypted disk.
LaunchFault = Literal["quota", "capacity", "key"]


@dataclass(frozen=True)
class Call:
    service: str
    operation: str
    write: bool
    # Who signed it. Empty if the call needs no credentials or asks for new ones.
    credential: str = ""
    # Whether the real service may answer this read from before a recent write.
    may_lag: bool = False


@dataclass(frozen=True)
class Quirks:
    """The injected faults that only a cloud itself can act out."""

    one_item_pages: bool = False
    # For how many seconds a new resource is unknown to other calls.
    lag: float = 0
    # If this write ends asynchronously, it is accepted and then fails.
    fails_late: bool = False


@dataclass(frozen=True)
class Machine:
    """A running instance."""

    id: str
    node_name: str
    provider_id: str
    user_data: bytes
    private_address: str
    public_address: str | None = None
    # What the cloud controller would add: zone, region, instance type.
    labels: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class EtcdVolume:
    # Never given to another volume.
    id: str
    etcd: str
    member: str


def etcd_volumes_by_tags(volume_id: str, tags: Mapping[str, str]) -> list[EtcdVolume]:
    """The tag's value is the member, a slash and all members."""
    prefix = "k8s.io/etcd/"
    tagged = (key for key in tags if key.startswith(prefix))
    return [EtcdVolume(volume_id, key.removeprefix(prefix), tags[key].partition("/")[0]) for key in tagged]


class Cloud(ABC):
    """Starts empty. The sandbox calls one method at a time, except for `describe` and `refusal`."""

    @abstractmethod
    def describe(self, request: Request) -> Call: ...

    @abstractmethod
    def refusal(self, request: Request, reason: Refusal) -> Response:
        """The error as the real service words it."""

    @abstractmethod
    def answer(self, request: Request, quirks: Quirks) -> Response: ...

    @abstractmethod
    def create_bucket(self, name: str) -> None:
        """Does nothing if it exists."""

    @abstractmethod
    def read(self, bucket: str, key: str) -> bytes | None: ...

    @abstractmethod
    def keys(self, bucket: str) -> list[str]: ...

    @abstractmethod
    def write(self, bucket: str, key: str, data: bytes) -> None: ...

    @abstractmethod
    def delete(self, bucket: str, key: str) -> None: ...

    @abstractmethod
    def etcd_volumes(self, cluster_name: str) -> list[EtcdVolume]: ...

    @abstractmethod
    def destroy_volume(self, volume_id: str) -> None:
        """Even if it is attached."""

    @abstractmethod
    def fail_launches(self, faults: Mapping[tuple[str, str], LaunchFault]) -> None:
        """By cluster and instance group. They replace the earlier ones, and a group that heals tries again."""

    @abstractmethod
    def machines(self) -> list[Machine]: ...

    @abstractmethod
    def api_hosts(self, cluster_name: str) -> set[str]:
        """The names and addresses of the cluster's load balancers."""
