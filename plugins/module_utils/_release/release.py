"""What one release of kOps decides. Each series has a module that fills this in, and `known.py` lists them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from types import MappingProxyType
from typing import NamedTuple


class Download(NamedTuple):
    """A file whose version no spec can change. `{0}` in its URL is the architecture; each one has its SHA-256."""

    url: str
    amd64: str
    arm64: str


class Kind(NamedTuple):
    name: str
    group: str
    # The first one is stored.
    versions: list[str]
    scope: str

    @property
    def plural(self) -> str:
        name = self.name.lower()
        return name if name.endswith("params") else re.sub(r"(?<!a)y$", "ie", re.sub(r"s$", "se", name)) + "s"

    @property
    def definition_name(self) -> str:
        return f"{self.plural}.{self.group}"


@dataclass(frozen=True)
class Bundle:
    kinds: list[Kind]
    # What `digest` in _addons/crds.py gives for the definitions, in the order of `kinds`.
    digest: str


def kinds(group: str, versions: str, cluster: str = "", namespaced: str = "") -> list[Kind]:
    """Each argument after the group is a list of words."""
    scopes = {"Cluster": cluster, "Namespaced": namespaced}
    return [Kind(name, group, versions.split(), scope) for scope, names in scopes.items() for name in names.split()]


@dataclass(frozen=True)
class Release:
    version: str
    # The types of the spec, in the notation of _spec/schema/types.py.
    schema: Mapping[str, Mapping[str, str]]
    kubernetes_minors: range
    # The newest etcd of each series. Its programs stand in for all the earlier patch releases.
    etcd_versions: tuple[str, ...]
    # `{}` in an image stands for one of several programs that are released together.
    images: Mapping[str, str]
    # For what a spec can give a version of its own, or what shows in more than an image.
    versions: Mapping[str, str]
    # Each choice holds from the Kubernetes version that is its key until the next one.
    by_kubernetes: Mapping[str, Mapping[str, str]]
    downloads: Mapping[str, Download]
    # The add-ons' custom resource definitions, and the folder that holds their templates.
    definitions: Mapping[str, Bundle]
    definitions_url: str
    # How the names of the images start that a channel recommends. Any other image is the user's own choice.
    channel_images: tuple[str, ...]
    # Whether the settings under `authentication.aws` reach the add-on.
    configures_iam_authenticator: bool
    # Whether Karpenter's nodes get the root volume of their instance group, rather than that of their image.
    sets_karpenter_root_volume: bool

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(table := getattr(self, field.name), dict):
                object.__setattr__(self, field.name, MappingProxyType(table))
