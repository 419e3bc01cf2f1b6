"""What a cloud can tell about a cluster that is not well, in terms that every cloud shares."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from .._common.data import Json, dig
from .._plan.resource import Scope
from .fleet import Instance

Purpose = Literal["route", "firewall", "balancer", "dns", "permission", "machines"]


@dataclass(frozen=True)
class Vital:
    """A kind of resource that a cluster cannot do without."""

    purpose: Purpose
    # The fields in which a difference from the spec can break the cluster. Others, such as tags, cannot.
    fields: Collection[str] = ()


@dataclass(frozen=True)
class Target:
    """A machine behind a load balancer."""

    name: str
    is_healthy: bool
    # In the cloud's own words.
    state: str


class Inspector(ABC):
    """It only reads. `seen` holds what the cloud's kinds have observed."""

    # By kind.
    vitals: Mapping[str, Vital]

    @abstractmethod
    def console(self, instance: Instance) -> str:
        """At least the end of its output."""

    @abstractmethod
    def targets(self, seen: Scope) -> Mapping[str, Sequence[Target]]:
        """For each load balancer of the control plane, or for each part of one that has health checks of its own."""

    @abstractmethod
    def attachments(self, seen: Scope) -> Mapping[str, Sequence[str]]:
        """By the name of an etcd volume, the IDs or names of the machines that hold it."""

    @abstractmethod
    def placeholders(self, seen: Scope) -> Collection[str]:
        """The DNS records, as name and type, that still have the value which kOps starts them with."""

    def group_digests(self, seen: Scope) -> Mapping[str, str | None]:
        """By group, the digest of the boot config that its next instance would insist on, where the cloud shows it."""
        return {}

    def instance_digest(self, instance: Instance) -> str | None:
        """The digest of the boot config that it insists on, where the cloud shows it."""
        return None


def config_digest(*scripts: Json | None) -> str | None:
    """From the meanings of a machine's boot scripts."""
    return next(filter(None, (dig(script, "kube_env.NodeupConfigHash") for script in scripts)), None)
