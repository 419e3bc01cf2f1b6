"""The kinds that read and write files in the state store."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from datetime import datetime, timezone

from .._common import yaml_text
from .._common.concurrency import parallel
from .._common.data import Json
from .._common.errors import KopsError
from .._plan.diff import Difference, differences
from .._plan.resource import Found, Kind, Resource, Scope
from .._spec.cluster import Cluster, Group
from .._spec.parse import stored_cluster, stored_group
from .cluster_folder import OWN_FILES, ClusterFolder
from .files import FILE, SHA256_BASE64, TRIMMED_SHA256_HEX, stored_file
from .formats import Format
from .stored import CONFIG, GROUPS, OBJECTS, SETTINGS

SPEC = "spec"
# kOps labels every object of the add-ons that it generates.
_GENERATED_ADDON = b"app.kubernetes.io/managed-by: kops"
# The manifest's own objects are stored as they are, without that label.
_ALWAYS_OURS = ("igconfig/", "addons/cluster-addons.kops.k8s.io/default.yaml")


def file_outputs(data: bytes) -> Json:
    return {
        "data": data,
        SHA256_BASE64: base64.b64encode(hashlib.sha256(data).digest()).decode(),
        TRIMMED_SHA256_HEX: hashlib.sha256(data.strip()).hexdigest(),
    }


class _Files(Kind):
    def __init__(self, folder: ClusterFolder) -> None:
        self.folder = folder

    def initial(self, resource: Resource) -> Json:
        return {"content": resource.settings["format"].meaning(resource.fields["content"])}

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        file_format: Format = resource.settings["format"]
        access = [Difference(("public",), False, True)] if found.fields.get("public") is False else []
        try:
            content = file_format.parse(found.outputs["data"])
            if content == resource.fields["content"]:
                return access
            stored = file_format.meaning(content)
        except (KopsError, ValueError, TypeError, KeyError, AttributeError):
            stored = "(unreadable)"
        return [*differences(stored, file_format.meaning(resource.fields["content"]), ("content",)), *access]

    def create(self, resource: Resource) -> Json:
        return self._write(resource, resource.fields["content"])

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json:
        return self.create(resource)

    def _write(self, resource: Resource, content: object) -> Json:
        data = resource.settings["format"].render(content).encode()
        self.folder.write(resource.name, data, resource.settings["public"])
        return file_outputs(data)

    def renewed(self, changed: Collection[str]) -> Collection[str]:
        return (SHA256_BASE64, TRIMMED_SHA256_HEX)

    def delete(self, found: Found) -> None:
        self.folder.delete([found.name])


class GeneratedFiles(_Files):
    """Of those that are no longer wanted, only groups' and add-ons' files go: running nodes may read the others.

    `retired` gives the locations of any more that are to go.
    """

    name = FILE
    bulky = True

    def __init__(self, folder: ClusterFolder, retired: Callable[[], Collection[str]] = tuple) -> None:
        super().__init__(folder)
        self.retired = retired

    def observe(self, scope: Scope) -> Iterable[Found]:
        prunable = [*self.folder.paths("igconfig/"), *self.folder.paths("addons/")]
        self.folder.prefetch([*prunable, *(path for path in self.folder.paths("manifests/") if OWN_FILES not in path)])
        wanted = {resource.name: resource for resource in scope.wanted(FILE)}
        retired = self.retired()
        contents = self.folder.read_all({*wanted, *prunable, *retired})
        public = [name for name in contents if name in wanted and wanted[name].settings["public"]]
        closed = dict(zip(public, parallel(self._lacks_public_access, public), strict=True))
        for name, data in contents.items():
            owned = name.startswith(_ALWAYS_OURS) or name in retired or _GENERATED_ADDON in data
            yield Found(name, {"public": not closed[name]} if name in closed else {}, file_outputs(data), owned)

    def _lacks_public_access(self, location: str) -> bool:
        url = self.folder.url(location)
        return self.folder.stores.of(url).lacks_public_access(url)


def without_bookkeeping(document: Json) -> Json:
    metadata = {key: value for key, value in document["metadata"].items() if key not in _BOOKKEEPING}
    return {**document, "metadata": metadata}


_BOOKKEEPING = ("creationTimestamp", "generation")
_CLUSTER = Format(lambda data: stored_cluster(data).document(), yaml_text.dump, without_bookkeeping)
_GROUP = Format(lambda data: stored_group(data).document(), yaml_text.dump, without_bookkeeping)


def spec_file(location: str, content: object, file_format: Format) -> Resource:
    return replace(stored_file(location, content, file_format), kind=SPEC)


def config_file(cluster: Cluster) -> Resource:
    return spec_file(CONFIG, cluster.document(), _CLUSTER)


def is_same_config(one: Cluster, other: Cluster) -> bool:
    return without_bookkeeping(one.document()) == without_bookkeeping(other.document())


def group_file(group: Group) -> Resource:
    return replace(spec_file(GROUPS + group.name, group.document(), _GROUP), group=group.name)


class SpecFiles(_Files):
    """What the user gave. `ssh_keys` names the stored keys, and `untouched` the files that the task leaves alone."""

    name = SPEC
    foundation = True

    def __init__(self, folder: ClusterFolder, ssh_keys: Collection[str], untouched: Collection[str]) -> None:
        super().__init__(folder)
        self.ssh_keys = ssh_keys
        self.untouched = untouched

    def observe(self, scope: Scope) -> Iterable[Found]:
        paths = [CONFIG, OBJECTS, SETTINGS, *self.folder.paths(GROUPS), *self.ssh_keys]
        for name, data in self.folder.read_all(paths).items():
            group = name.removeprefix(GROUPS) if name.startswith(GROUPS) else None
            yield Found(name, outputs={"data": data}, owned=name not in self.untouched, group=group)

    def create(self, resource: Resource) -> Json:
        return self._write_over(resource, None)

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json:
        return self._write_over(resource, found)

    def _write_over(self, resource: Resource, found: Found | None) -> Json:
        content = resource.fields["content"]
        if resource.settings["format"] in (_CLUSTER, _GROUP):
            former = resource.settings["format"].parse(found.outputs["data"]) if found else None
            content = _stamped(without_bookkeeping(content), former)
        return self._write(resource, content)


def _stamped(document: Json, former: Json | None) -> Json:
    """As kOps does it: the creation time stays, and the generation counts changes of the spec."""
    before = former["metadata"] if former else {}
    now = f"{datetime.now(timezone.utc):%Y-%m-%dT%H:%M:%SZ}"
    stamps = {"creationTimestamp": before.get("creationTimestamp") or now}
    if generation := next_generation(document, former):
        stamps["generation"] = generation
    return {**document, "metadata": document["metadata"] | stamps}


def next_generation(document: Json, former: Json | None) -> int:
    """The generation that the document gets when it is stored over `former`."""
    return int(former["metadata"].get("generation", 0)) + (former["spec"] != document["spec"]) if former else 0


def with_generations(cluster: Cluster, stored: Cluster | None) -> Cluster:
    """With the generations that it and its groups will have once stored. OpenStack's servers are marked with them."""

    def metadata(new: Cluster | Group, former: Cluster | Group | None) -> Json:
        generation = next_generation(new.document(), former.document() if former else None)
        return new.metadata | ({"generation": generation} if generation else {})

    former = stored.groups_by_name if stored else {}
    groups = tuple(replace(group, metadata=metadata(group, former.get(group.name))) for group in cluster.groups)
    return replace(cluster, metadata=metadata(cluster, stored), groups=groups)
