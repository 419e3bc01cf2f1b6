"""Custom resource definitions. They are generated schemas, so they are read from kOps's release and checked here."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from .._assets.catalog import FILL_THE_MIRROR
from .._assets.sources import Sources
from .._common.data import Json
from .._common.errors import KopsError
from .._model.context import Context
from .._release.release import Bundle, Kind
from . import manifest_text
from .addon import NAME_LABEL

_DEFINITION = re.compile(rb"^kind: CustomResourceDefinition\b", re.MULTILINE)
_TEMPLATE_LINE = re.compile(rb"^\{\{.*\n?", re.MULTILINE)
# A stored definition has these labels from its add-on.
_ADDED_LABELS = (NAME_LABEL, "app.kubernetes.io/managed-by", "k8s-addon", "role.kubernetes.io/")


def digest(documents: list[Json]) -> str:
    return hashlib.sha256(json.dumps(documents, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def definitions(context: Context, addon: str, file: str, part: str = "") -> list[Json]:
    """Returns all of the add-on's, or one `part`."""
    release = context.cluster.release
    url = f"{release.definitions_url}/{addon}/{file}.yaml.template"
    location, mirror = f"addons/{addon}/{file}.yaml", context.assets.mirror_of(url)
    return context.assets.ask(
        Definitions(location, mirror or url, bool(mirror), release.definitions[part or addon]), []
    )


@dataclass(frozen=True)
class Definitions:
    """They come from the add-on's stored file if that has them, or else from kOps's release."""

    location: str
    url: str
    is_mirrored: bool
    bundle: Bundle = field(hash=False)

    def answer(self, sources: Sources) -> list[Json]:
        if found := _intact(self.bundle, b"".join(sources.stored(self.location))):
            return found
        if sources.sandboxed:
            return [_stand_in(kind) for kind in self.bundle.kinds]
        return self._released(self.release_file(sources))

    def release_file(self, sources: Sources) -> bytes:
        if sources.sandboxed:
            return manifest_text.render([_stand_in(kind) for kind in self.bundle.kinds]).encode()
        try:
            return sources.download(self.url, self._released)
        except KopsError as error:
            # kOps has this file built in, so a mirror that it has filled lacks it.
            raise KopsError(f"{error} {FILL_THE_MIRROR}" if self.is_mirrored else str(error)) from error

    def _released(self, template: bytes) -> list[Json]:
        sections = manifest_text.sections(_TEMPLATE_LINE.sub(b"", template))
        if found := _intact(self.bundle, b"---\n".join(filter(_DEFINITION.search, sections))):
            return found
        remedy = "Check whether a proxy changes the file on its way."
        raise KopsError(f"The custom resource definitions in {self.url} are not those of kOps. {remedy}")


def _intact(bundle: Bundle, text: bytes) -> list[Json] | None:
    try:
        by_name = {document["metadata"]["name"]: document for document in _definitions_in(text)}
        found = [_as_released(by_name[kind.definition_name]) for kind in bundle.kinds]
    except (ValueError, KeyError, TypeError):
        return None
    return found if digest(found) == bundle.digest else None


def _definitions_in(text: bytes) -> Iterable[Json]:
    return (item for item in manifest_text.parse(text) if isinstance(item, dict) and manifest_text.is_definition(item))


def _as_released(document: Json) -> Json:
    """The same whether it was read from the release or from a store, where empty metadata is left out."""
    metadata = {key: value for key, value in document["metadata"].items() if value}
    labels = {key: value for key, value in metadata.get("labels", {}).items() if not key.startswith(_ADDED_LABELS)}
    return {**document, "metadata": {**metadata, "labels": labels}}


def _stand_in(kind: Kind) -> Json:
    """Accepts any object of the kind."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    metadata: Json = {"name": kind.definition_name}
    if kind.group.endswith(".k8s.io"):
        metadata["annotations"] = {"api-approved.kubernetes.io": "unapproved, a stand-in for the sandbox"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata,
        "spec": {
            "group": kind.group,
            "names": {"kind": kind.name, "plural": kind.plural, "singular": kind.name.lower()},
            "scope": kind.scope,
            "versions": [
                {"name": version, "served": True, "storage": version == kind.versions[0], "schema": schema}
                for version in kind.versions
            ],
        },
    }
