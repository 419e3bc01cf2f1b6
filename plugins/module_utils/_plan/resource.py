"""The resource protocol: what is wanted, what was found, and the kind that reads and writes it."""

from __future__ import annotations

import enum
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from .._common.data import Json
from .diff import Difference, differences
from .handover import Handover
from .values import Key, Ref


class Lifecycle(enum.Enum):
    SYNC = "sync"
    CHECK = "check"  # must exist and match; never written
    WARN = "warn"  # must exist; a difference is a warning
    IGNORE = "ignore"


@dataclass(frozen=True)
class Resource:
    """Something wanted. `fields` and `settings` may hold references; a kind sees them resolved."""

    kind: str
    name: str
    # Compared with what is found. A field that is left out is not managed; None means "must be unset".
    fields: Json = field(default_factory=dict)
    # Needed to find or write it, but never compared or shown.
    settings: Json = field(default_factory=dict)
    # What must be ready first, beyond what it refers to.
    after: tuple[Key, ...] = ()
    # Somebody else's: it must exist, and is never created.
    shared: bool = False
    # The instance group that it exists for.
    group: str | None = None
    # Whether an update reaches the group's instances only by replacing them.
    rolls: bool = False
    # Other groups whose instances an update outdates.
    outdates: tuple[str, ...] = ()
    lifecycle: Lifecycle = Lifecycle.SYNC

    @property
    def key(self) -> Key:
        return Key(self.kind, self.name)

    def ref(self, output: str = "id", many: bool = False) -> Ref:
        return Ref(self.kind, self.name, output, many)


@dataclass(frozen=True)
class Found:
    """Something that exists, with `fields` in the shape of the wanted ones."""

    name: str
    fields: Json = field(default_factory=dict)
    # What references can name, and whatever the kind needs to update or delete it.
    outputs: Json = field(default_factory=dict)
    # Only what the cluster owns is deleted once it is not wanted.
    owned: bool = True
    group: str | None = None
    # Why it stays although it is owned and not wanted. The plan lists it.
    keep: str | None = None


class Scope(Protocol):
    """All kinds observe at once. Both calls block, so start the reads that need neither first."""

    def wanted(self, kind: str) -> Sequence[Resource]:
        """With references unresolved. Empty when the cluster is being deleted."""

    def found(self, kind: str) -> Sequence[Found]: ...


class Kind(ABC):
    """Reads and writes one type of resource. Each write must be safe to kill: the next `observe` finds its traces."""

    name: str
    # kOps's names for it, which `lifecycle_overrides` accepts too.
    kops_names: Collection[str] = ()
    # Kinds that can be deleted only after this one.
    uses: Collection[str] = ()
    # Fields whose change is refused.
    immutable: Collection[str] = ()
    # Fields whose change outdates no instance.
    in_place: Collection[str] = ()
    # Fields that say how many instances a group has.
    sizes: Collection[str] = ()
    # What to do about a shared one that is missing.
    if_missing = "check its ID and region"
    # Fields whose values are never shown.
    secret: Collection[str] = ()
    # The stored spec is written before all else and deleted after all else.
    foundation = False
    # Comes and goes with autoscaling, so it is no part of a plan's digest.
    transient = False
    # Too long for a task's result: the content of a new one shows only in the diff.
    bulky = False
    # Decides how traffic leaves a subnet.
    routes_traffic = False
    # Only a former spec may say where one is, so those specs stay on record for as long as one is kept.
    lingers = False

    @abstractmethod
    def observe(self, scope: Scope) -> Iterable[Found]:
        """Everything of this kind that the cluster owns or names, in as few calls as the API allows."""

    @abstractmethod
    def create(self, resource: Resource) -> Json:
        """Returns the outputs, once dependents can use the resource."""

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json | None:
        """`changed` names top-level fields. Returns the outputs that are new."""
        raise NotImplementedError(f"{self.name} has no field that can change")

    @abstractmethod
    def delete(self, found: Found) -> None:
        """Something that is already gone is no error."""

    def await_deleted(self, gone: Sequence[Found]) -> None:  # noqa: B027
        """Called once after the kind's deletes, for APIs that finish them later."""

    def handover(self, scope: Scope) -> Handover:
        """What the spec gives to others. It spans kinds, so one kind answers for its whole cloud."""
        return Handover()

    def initial(self, resource: Resource) -> Json:
        """The fields that a plan shows of a new one."""
        return resource.fields

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        return list(differences({name: found.fields.get(name) for name in resource.fields}, resource.fields))

    def in_words(self, name: str, fields: Json) -> str | None:
        """One line that a diff shows in place of the fields, such as a firewall rule's traffic and source."""
        return None

    def instance_count(self, found: Found) -> int | None:
        """How many of its group's instances it stands for, if it is of a kind that runs any."""
        return None

    def renewed(self, changed: Collection[str]) -> Collection[str]:
        """The outputs that an update of these fields replaces."""
        return ()


class Action(Kind):
    """Something that a plan does, and that leaves nothing to find or to delete."""

    def observe(self, scope: Scope) -> Iterable[Found]:
        return ()

    def delete(self, found: Found) -> None:
        raise NotImplementedError(f"no {self.name} is ever found")
