"""A cluster's running instances, in terms that every cloud shares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from .._plan.diff import Path
from .._plan.resource import Resource
from .blueprint import Comparison, Settings


@dataclass(frozen=True)
class Instance:
    # Never given to another machine, even one that takes over its name.
    id: str
    group: str
    # As its Node's `spec.providerID` spells it.
    provider_id: str
    # "pending" until the cloud has it in service; "warm" in a warm pool. One that is gone is not listed.
    state: Literal["pending", "running", "warm", "terminating"]
    # Why only a replacement can have what its group wants now. Empty if it can stay.
    outdated: tuple[str, ...] = ()
    # Out of its group, so that the group has already replaced it, but still running.
    detached: bool = False
    zone: str = ""
    machine_type: str = ""
    private_ip: str | None = None
    public_ip: str | None = None
    # What the cloud's console and API call it, where that is not the ID.
    name: str = ""
    # Its nodeup configuration has been overwritten, so it will never join unless it has already.
    has_former_config: bool = False


# Completes an instance from the comparison of its template with its group's.
Judging = Callable[[Instance, Comparison], Instance]


@dataclass(frozen=True)
class CloudGroup:
    """One instance group, however many scaling groups the cloud needs for it."""

    name: str
    min_size: int
    max_size: int
    # How many instances it should have now, without detached and warm ones.
    target_size: int
    instances: tuple[Instance, ...] = ()
    # The setting that keeps the cloud from even trying to launch an instance, if there is one.
    launch_ban: str = ""

    @property
    def size(self) -> int:
        """What counts towards `target_size`."""
        return sum(instance.state != "warm" and not instance.detached for instance in self.instances)


@dataclass(frozen=True)
class LaunchFailure:
    # In the cloud's own words.
    cause: str
    # "passing" may end by itself, as a lack of capacity does. "lasting" needs somebody to act, as a quota does, and
    # the cloud keeps trying meanwhile. After "final", the cloud does not try again.
    outlook: Literal["passing", "lasting", "final"]
    # The instance's ID, where the cloud lists one that it failed to launch.
    instance: str | None = None
    # Differs from one attempt to the next, where the cloud tells them apart.
    attempt: str = ""


class Fleet(ABC):
    """Its methods are called from several threads. Those that take an instance get one that `groups` has listed."""

    # Whether an instance can be detached, so that its replacement boots before it is drained.
    surges = False
    # Whether the cloud replaces a terminated instance by itself. If not, a converge does.
    heals = True
    # Whether a replacement can take over its predecessor's Node, which must therefore be deleted.
    reuses_names = False
    # The fields of a template that `amend` can bring to a running instance.
    in_place_paths: Sequence[Path] = ()
    # Whoever opens a fleet sets it, as it takes the state store to tell what a nodeup configuration's digest means.
    judge: Judging

    @abstractmethod
    def groups(self) -> dict[str, CloudGroup]:
        """As they are now, by instance group name, in a few bulk calls. A roll asks every few seconds."""

    @abstractmethod
    def api_host(self) -> str | None:
        """The name or address that the cloud gives the API: its load balancer's, or else a control-plane instance's."""

    def compare(self, instance: Instance, wanted: Sequence[Resource]) -> Comparison | None:
        """`wanted` holds the group's cloud resources that instances are made from. None means that it cannot stay."""
        return None

    def amend(self, instances: Sequence[Instance], changes: Settings, wanted: Sequence[Resource]) -> None:
        """Changes running instances of one group, whose `wanted` resources are applied. It is safe to repeat."""
        raise NotImplementedError("this fleet changes nothing in place")

    def launch_failures(self, group: CloudGroup) -> Sequence[LaunchFailure]:
        """Why a group of the last `groups` lacks running instances. It makes no call for one that lacks none."""
        return ()

    @staticmethod
    def shares_by_zone(zones: Sequence[str], size: int) -> dict[str, int] | None:
        """How many of a group's instances each zone gets, on a cloud that fixes that."""
        return None

    def bastion_host(self) -> str | None:
        """The name or address of the bastions' load balancer, if they have one."""
        return None

    def remnants(self) -> Sequence[str]:
        """What only instances that are gone had a use for, as of the last `groups`."""
        return ()

    def remove_remnant(self, remnant: str) -> None:
        raise NotImplementedError("this cloud has no remnants")

    def detach(self, instances: Sequence[Instance]) -> None:
        """They are of one group."""
        raise NotImplementedError("this cloud does not surge")

    def leave_load_balancers(self, instance: Instance) -> None:  # noqa: B027
        """Returns once connections have drained."""

    def join_load_balancers(self, instance: Instance) -> None:  # noqa: B027
        """Undoes `leave_load_balancers`, for an instance that stays after all."""

    @abstractmethod
    def terminate(self, instance: Instance, replace: bool = True) -> None:
        """Returns once the cloud has accepted it. An instance that is already gone is no error.

        Without `replace`, its group shrinks by one, even below its minimum size.
        """
