"""What a cloud holds under a cluster's name, as far as it tells whose cluster that is."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from .._common.data import Json, dig


@dataclass(frozen=True)
class Traces:
    # Whether there are instances, or anything that they are started from.
    has_machines: bool = False
    # By the names that kOps gives them.
    etcd_volumes: Collection[str] = ()
    # The `configBase` that instances boot from, where the cloud shows it.
    homes: Collection[str] = ()
    # The bundles of certificates that workers boot with, where the cloud shows them.
    authorities: Collection[str] = ()

    @property
    def is_empty(self) -> bool:
        return not (self.has_machines or self.etcd_volumes)


def traces_of(has_machines: bool, etcd_volumes: Iterable[str], boot_data: Iterable[Json]) -> Traces:
    """`boot_data` holds the meaning of each boot script that was read."""
    scripts = list(boot_data)

    def stated(path: str) -> set[str]:
        return {value for script in scripts if (value := dig(script, f"kube_env.{path}"))}

    return Traces(has_machines, set(etcd_volumes), stated("ConfigBase"), stated("ConfigServer.CACertificates"))
