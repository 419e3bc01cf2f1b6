"""The one way in which OpenStack's collections are read and written. A kind adds its data, and who owns what."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import Any

from ..._common.data import Json, dig
from ..._common.log import log
from ..._common.retries import persevere
from ..._plan.resource import Found, Kind, Resource, Scope
from ..._plan.settling import only_once
from .. import api
from ..project import Project

# A thing stays in use for a moment after its last user has gone.
_RELEASE_PATIENCE = 20


class ProjectKind(Kind):
    def __init__(self, project: Project) -> None:
        self.project = project
        self.cluster = project.cluster
        self.api = project.api


class RestKind(ProjectKind):
    """A resource's fields and settings make up the request's body. What was found holds the whole `item`."""

    collection: api.Collection
    # The attribute that holds the resource's name.
    name_key = "name"
    # Attributes whose order means nothing.
    sets: Collection[str] = ()
    # Outputs, and the attributes that they come from.
    outputs: Collection[tuple[str, str]] = ()

    def items(self) -> Iterable[Json]:
        return self.project.listed(self.collection)

    def owns(self, item: Json) -> bool:
        return True

    def name_of(self, item: Json) -> str:
        return str(item[self.name_key])

    def fields_of(self, item: Json) -> Json:
        return item | {name: set(item.get(name) or ()) for name in self.sets}

    def outputs_of(self, item: Json) -> Json:
        named = {output: item.get(attribute) for output, attribute in self.outputs}
        return {"id": item.get("id", item.get("name")), "item": item, **named}

    def needs_attention(self, item: Json) -> bool:
        return is_broken(item)

    def found(self, item: Json) -> Found:
        if self.needs_attention(item) and not self.project.teardown:
            log.warning(
                "%s %s is in the state ERROR. If it is deleted, the next run makes it anew.", self.name, item["id"]
            )
        return Found(self.name_of(item), self.fields_of(item), self.outputs_of(item), self.owns(item))

    def observe(self, scope: Scope) -> Iterable[Found]:
        return map(self.found, self.items())

    def body(self, resource: Resource) -> Json:
        return {self.name_key: resource.name, **resource.settings, **sendable(resource.fields)}

    def create(self, resource: Resource) -> Json:
        return self.outputs_of(self.post(self.collection, self.body(resource)))

    def post(self, collection: api.Collection, body: Json, **beside: Any) -> Json:
        def made() -> Json | None:
            identity = {key: body[key] for key in (self.name_key, "network_id", "address", "type") if key in body}
            candidates = self.api.listed(collection)
            return next((item for item in candidates if all(item.get(key) == identity[key] for key in identity)), None)

        return only_once(collection, lambda: self.api.create(collection, body, made, **beside))

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json | None:
        body = sendable({name: resource.fields[name] for name in changed})
        self.api.update(self.collection, found.outputs["id"], body)
        return None

    def delete(self, found: Found) -> None:
        persevere(lambda: self.api.delete(self.collection, found.outputs["id"]), api.is_conflict, _RELEASE_PATIENCE)


def is_broken(item: Json | None) -> bool:
    return bool(item) and str(dig(item, "provisioning_status") or dig(item, "status")).upper() == "ERROR"


def sendable(fields: Json) -> Json:
    return {name: sorted(value) if isinstance(value, set) else value for name, value in fields.items()}
