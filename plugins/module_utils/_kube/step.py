"""One object of a task, and what is known of it so far."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from .._common.data import Json
from .._plan.diff import Difference, differences
from .discovery import Resource, group_of
from .documents import SET_BY_SERVER
from .objects import name_of

NAMESPACE = ("", "Namespace")
DEFINITION = ("apiextensions.k8s.io", "CustomResourceDefinition")


class Identity(NamedTuple):
    """The same in every API version."""

    group: str
    kind: str
    namespace: str
    name: str


def identity_of(item: Json) -> Identity:
    metadata = item["metadata"]
    return Identity(group_of(item["apiVersion"]), item["kind"], metadata.get("namespace", ""), metadata["name"])


def content_of(item: Json) -> Json:
    """Without the server's bookkeeping."""
    metadata = {key: value for key, value in item["metadata"].items() if key not in SET_BY_SERVER}
    return {key: value for key, value in item.items() if key != "status"} | {"metadata": metadata}


@dataclass(eq=False)
class Step:
    origin: str
    body: Json
    # None while the server does not know the kind.
    resource: Resource | None = None
    # The object as it was last seen.
    live: Json | None = None
    # create, update, recreate, delete or none.
    action: str = "none"
    changes: list[Difference] = field(default_factory=list)
    # Whether a write is outstanding. One that only records who owns the fields has the action "none".
    due: bool = False
    # Why the server could not judge or take it yet.
    obstacle: str | None = None

    def __str__(self) -> str:
        return f"{self.kind} {name_of(self.body)}"

    @property
    def identity(self) -> Identity:
        return identity_of(self.body)

    @property
    def kind(self) -> str:
        return str(self.body["kind"])

    @property
    def type(self) -> tuple[str, str]:
        return self.identity[:2]

    @property
    def is_built_in(self) -> bool:
        group = self.identity.group
        return "." not in group or group.endswith(".k8s.io")

    @property
    def path(self) -> str:
        if self.resource is None:
            raise LookupError(f"the kind of {self} has not been resolved")
        return self.resource.path(self.identity.namespace, self.identity.name)

    def resolve(self, resource: Resource, default_namespace: str) -> None:
        self.resource = resource
        self.place(resource.namespaced, default_namespace)

    def place(self, namespaced: bool, default_namespace: str) -> None:
        metadata = dict(self.body["metadata"])
        namespace = metadata.pop("namespace", None) or default_namespace
        self.body = self.body | {"metadata": metadata | ({"namespace": namespace} if namespaced else {})}

    def plan_creation(self) -> None:
        self.action, self.due, self.changes = "create", True, list(differences({}, self.body))

    def plan_deletion(self) -> None:
        self.action, self.due = "delete", True
