"""Which kinds a server has, and where. Only the API groups that are asked about are read."""

from __future__ import annotations

from dataclasses import dataclass

from .._common.concurrency import Memo, parallel
from .._common.data import Json, dig
from .client import Client, resource_path


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    plural: str
    namespaced: bool

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        return resource_path(self.api_version, self.plural, namespace if self.namespaced else None, name)

    def items(
        self, client: Client, namespace: str | None = None, labels: str | None = None, fields: str | None = None
    ) -> list[Json]:
        """Each with its type, which the server leaves out of lists."""
        found = client.items(self.path(namespace), labels, fields)
        return [{"apiVersion": self.api_version, "kind": self.kind, **item} for item in found]


def defined_by(definition: Json) -> list[Resource]:
    """What a CustomResourceDefinition that the server has accepted serves."""
    spec = definition["spec"]
    names, namespaced = spec["names"], spec["scope"] == "Namespaced"
    return [
        Resource(f"{spec['group']}/{version['name']}", names["kind"], names["plural"], namespaced)
        for version in spec["versions"]
        if version.get("served")
    ]


class Discovery:
    def __init__(self, client: Client) -> None:
        self._client = client
        self.forget()

    def forget(self) -> None:
        self._entries = Memo(self._read_entries)
        self._versions = Memo(self._read_versions)

    def _read_entries(self, api_version: str) -> list[Json]:
        listing = self._client.get(resource_path(api_version, "").rstrip("/"))
        return [entry for entry in dig(listing, "resources", ()) if "/" not in entry["name"]]

    def _read_versions(self, group: str) -> list[str]:
        """The preferred one first."""
        if not group:
            return ["v1"]
        return [version["groupVersion"] for version in dig(self._client.get(f"/apis/{group}"), "versions", ())]

    def _resources(self, api_version: str, *verbs: str) -> list[Resource]:
        return [
            Resource(api_version, entry["kind"], entry["name"], entry["namespaced"])
            for entry in self._entries(api_version)
            if set(verbs) <= set(entry.get("verbs") or ())
        ]

    def find(self, api_version: str, kind: str) -> Resource | None:
        return next((resource for resource in self._resources(api_version) if resource.kind == kind), None)

    def find_in_group(self, group: str, kind: str) -> Resource | None:
        """In any version."""
        return next(filter(None, (self.find(version, kind) for version in self._versions(group))), None)

    def stored_kinds(self) -> list[Resource]:
        """Every kind whose objects can be listed and deleted, each in one version."""
        groups = self._client.request("GET", "/apis")["groups"]
        versions = ["v1", *(version["groupVersion"] for group in groups for version in group["versions"])]
        found: dict[tuple[str, str], Resource] = {}
        for resources in parallel(lambda version: self._resources(version, "list", "delete"), versions):
            for resource in resources:
                found.setdefault((group_of(resource.api_version), resource.kind), resource)
        return list(found.values())
