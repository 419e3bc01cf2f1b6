"""What a cloud must offer to the operations."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._plan.observe import Observation
from .._plan.resource import Kind, Resource
from .._spec.cluster import Cluster
from .._spec.lookup import Lookup
from .context import Context
from .fleet import Fleet
from .inspector import Inspector
from .traces import Traces


@dataclass(frozen=True)
class Addresses:
    """Where nodes reach the control plane. An item is an address, a list of them, or a reference to either."""

    api_server: tuple[Any, ...] = ()
    kops_controller: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Teardown:
    """The cluster is being deleted, so kinds also report what its controllers created."""

    purge_data: bool = False


class Cloud(ABC):
    """Opened for one cluster, from its spec as stored. Opening makes no call."""

    lookup: Lookup
    # The kinds that `traces` reads, with those that they rely on.
    traced_kinds: tuple[str, ...]
    # Whether its instances carry the generation that storing the spec gives it.
    stamps_generations = False

    @abstractmethod
    def kinds(self, teardown: Teardown | None = None, earlier: Callable[[], Sequence[Cluster]] = tuple) -> list[Kind]:
        """`earlier` reads the specs that were in force before, which say what has left the spec since."""

    @abstractmethod
    def prefetch(self) -> None:
        """Start, in the background, every look-up that `lookup` and `inform` are likely to need."""

    @abstractmethod
    def inform(self, context: Context) -> Context:
        """Add the region, account and facts. Refuses a spec that the cloud contradicts, such as an unknown image."""

    @abstractmethod
    def addresses(self, context: Context) -> Addresses: ...

    @abstractmethod
    def resources(self, context: Context, user_data: Mapping[str, Any]) -> Iterable[Resource]:
        """`user_data` holds each group's boot data, which resolves to text."""

    @abstractmethod
    def traces(self, seen: Observation) -> Traces:
        """What the observed kinds show of a cluster of this name."""

    @abstractmethod
    def whereabouts(self) -> str:
        """The account or project, and the region, that the credentials lead to."""

    @abstractmethod
    def caller(self) -> str | None:
        """The user or role that the credentials belong to, if that can be told."""

    @abstractmethod
    def fleet(self) -> Fleet: ...

    @abstractmethod
    def inspector(self) -> Inspector: ...
