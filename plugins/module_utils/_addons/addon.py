"""An add-on: its entry in the bootstrap channel, and the Kubernetes objects of its file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

from .._common.data import Json
from .._spec.cluster import Cluster

NAME_LABEL = "addon.kops.k8s.io/name"
NETWORKING = {"role.kubernetes.io/networking": "1"}


@dataclass(frozen=True)
class Addon:
    name: str
    id: str
    # Read once, so a generator will do. Labels, image mirrors and IAM roles are added later. None is skipped.
    objects: Iterable[Json | None]
    # Labels that every object gets. None stands for `k8s-addon: <name>`.
    selector: Mapping[str, str] | None = None
    # The file's name without `.yaml`, where that is not the ID.
    file: str = ""
    needs_rolling_update: Literal["", "control-plane", "all"] = ""
    # Whether the cluster makes it a CA and a cert-manager issuer.
    needs_pki: bool = False
    # Whether objects that leave the file are deleted from the cluster, and which (group, kind) beyond the usual.
    prune: bool = False
    also_prunes: tuple[tuple[str, str], ...] = ()
    # Whether the objects are stored just as they are.
    verbatim: bool = False

    @property
    def manifest(self) -> str:
        return f"{self.name}/{self.file or self.id}.yaml"

    @property
    def labels(self) -> Json:
        return {"k8s-addon": self.name} if self.selector is None else dict(self.selector)


def is_supplied(cluster: Cluster, name: str) -> bool:
    """Whether the manifest's own objects take the place of this add-on."""
    return any((item.get("metadata", {}).get("labels") or {}).get(NAME_LABEL) == name for item in cluster.objects)
