"""The types of kOps's v1alpha2 documents.

A table maps a struct's name to its fields, grouped by type. `[]T` is a list and `{}T` a map with free-form keys.
`*T` is optional: false, zero and "" are values, whereas a bare `T` is not stored when it is empty.
A name that ends in `!` is stored even when empty. One that ends in `~` is retired: accepted, but never stored.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..._release.known import NEWEST

KINDS = ("Cluster", "InstanceGroup", "SSHCredential")
LIST = "[]"
MAP = "{}"

STRUCTS: dict[str, Mapping[str, str]] = {
    **{kind: {"string": "apiVersion kind", "ObjectMeta": "metadata", f"{kind}Spec": "spec"} for kind in KINDS},
    "ObjectMeta": {
        "string": "name namespace creationTimestamp resourceVersion~ selfLink~ uid~",
        "int64": "generation",
        "{}string": "annotations labels",
    },
    # A task is parsed before its cluster's release is known, and a release only adds fields.
    **NEWEST.schema,
}


class Field(NamedTuple):
    type: str
    optional: bool
    always_stored: bool
    retired: bool


@functools.cache
def fields_of(struct: str) -> dict[str, Field]:
    return {
        name.rstrip("!~"): Field(kind.lstrip("*"), kind[0] == "*", name[-1] == "!", name[-1] == "~")
        for kind, names in STRUCTS[struct].items()
        for name in names.split()
    }


def element_type(kind: str) -> str:
    """What is inside any lists and maps."""
    return kind.lstrip(LIST + MAP)


def type_at(path: str) -> str:
    """The type of `InstanceGroup.spec.kubelet` or `KubeletConfigSpec`; a path with no type in front is a Cluster's."""
    names = path.split(".")
    kind = names.pop(0) if element_type(names[0]) in STRUCTS else "Cluster" if names[0] == "spec" else "ClusterSpec"
    for name in names:
        kind = fields_of(element_type(kind))[name].type
    return kind


def walk(struct: str, prefix: str = "") -> Iterator[tuple[str, Field]]:
    """Every field at any depth, parents first, by its dotted path. Lists add nothing to a path."""
    for name, field in sorted(fields_of(struct).items()):
        yield prefix + name, field
        if (inner := element_type(field.type)) in STRUCTS:
            yield from walk(inner, f"{prefix}{name}.")
