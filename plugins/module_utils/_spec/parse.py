"""Reading manifests that people wrote, and the documents in the state store."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .._common import yaml_text
from .._common.data import Json, dig
from .._common.errors import KopsError, Problem, refuse
from .cluster import API_VERSION, CLUSTER_LABEL, Cluster, Group
from .normalise import as_stored
from .parse_values import MOST_HINTS, Typist, folded
from .parse_yaml import Budget, read_documents
from .schema.types import KINDS

__all__ = ["Manifest", "as_stored", "parse_documents", "parse_text", "stored_cluster", "stored_group"]

_API_VERSIONS = (API_VERSION, "kops/v1alpha2")


@dataclass(frozen=True)
class Manifest:
    # Without groups, keys or objects.
    cluster: Cluster | None = None
    # In order of name.
    groups: tuple[Group, ...] = ()
    ssh_keys: tuple[str, ...] = ()
    objects: tuple[Json, ...] = ()
    # The Cluster's name, or else the one that the other documents are labelled with.
    cluster_name: str | None = None
    # Stored groups that the task means to stay as they are, so they do not count as omitted.
    implied_groups: frozenset[str] = frozenset()


def parse_text(text: str | bytes, *, keep_unknown: bool = False) -> Manifest:
    problems: list[Problem] = []
    return _manifest(read_documents(text, problems), problems, keep_unknown)


def parse_documents(documents: Sequence[Any], *, keep_unknown: bool = False) -> Manifest:
    """For data from a playbook, where the spelling of numbers and booleans is already lost."""
    _measure(documents, Budget(), 0)
    return _manifest(documents, [], keep_unknown)


def stored_cluster(data: bytes) -> Cluster:
    return Cluster(*_stored(data, "Cluster"))


def stored_group(data: bytes) -> Group:
    return Group(*_stored(data, "InstanceGroup"))


def _stored(data: bytes, kind: str) -> tuple[Json, Json]:
    advice = "Bring the file back with the role recover_store, or from a backup."
    try:
        document = yaml_text.load(data)
    except ValueError as error:
        raise KopsError(f"The stored {kind} is not valid YAML: {error}. {advice}") from error
    if not (
        isinstance(document, dict)
        and (document.get("kind"), document.get("apiVersion")) in [(kind, version) for version in _API_VERSIONS]
        and all(isinstance(document.get(part), dict) for part in ("metadata", "spec"))
    ):
        raise KopsError(f"The stored file is not a {API_VERSION} {kind}. {advice}")
    stored = as_stored(document)
    return stored["metadata"], stored["spec"]


def _measure(value: Any, budget: Budget, depth: int) -> None:
    items = [*value, *value.values()] if isinstance(value, Mapping) else value
    if isinstance(items, (list, tuple)):
        budget.spend(len(items), 0, depth)
        for item in items:
            _measure(item, budget, depth + 1)
    elif isinstance(value, str):
        budget.spend(0, len(value), 0)


def _manifest(given: Sequence[Any], problems: list[Problem], keep_unknown: bool) -> Manifest:
    typist = Typist(problems, keep_unknown)
    own: list[tuple[str, Json]] = []
    objects: list[Json] = []
    # For each of `own`, its respelled keys.
    spellings: list[dict[str, str]] = []
    documents = list(_unwrapped(given))
    if not documents:
        problems.append(Problem("manifest", "is empty; give it a Cluster or an InstanceGroup"))
    for number, document in enumerate(documents, 1):
        where = f"document {number}"
        version, kind = _header(document, "apiversion"), _header(document, "kind")
        if not version or not kind:
            problems.append(Problem(where, f"needs a kind and an apiVersion, such as Cluster and {API_VERSION}"))
        elif not version.lower().startswith(("kops/", "kops.")) and (kind not in KINDS or "." in version):
            objects.append(typist.untyped(document, where))
            problems += _metadata_problems(document, f"{where} ({kind})")
        elif version not in _API_VERSIONS:
            problems.append(Problem(f"{where}.apiVersion", f"{version} is not supported; use {API_VERSION}"))
        elif kind not in KINDS:
            problems.append(Problem(f"{where}.kind", f"{kind} is not supported; use {', '.join(KINDS)}"))
        else:
            name = _header(_part(document, "metadata"), "name")
            prefix = "" if kind == "Cluster" else f"{kind}[{name}]" if name else where
            own.append((prefix, typist.typed(document, kind, prefix)))
            spellings.append({path.removeprefix(f"{prefix}."): key for path, key in typist.respelled.items()})
            typist.respelled.clear()
    cluster_name = _cluster_name(own, problems)
    problems += [*_repeated(own), *_incomplete(own, typist.doubtful)]
    typed = [document for _prefix, document in own]
    # With `keep_unknown` the rules are those of the user's kops.
    if 0 < len(problems) < MOST_HINTS and not keep_unknown:
        from .validation.draft import draft_problems

        problems += draft_problems(typed, typist.doubtful, cluster_name)
    refuse(problems)
    return _assembled(typed, objects, cluster_name, spellings)


def _unwrapped(given: Sequence[Any]) -> Iterator[Any]:
    """`kops get -o json` prints its documents as one list, and kubectl wraps them in a `kind: List`."""
    for entry in given:
        kind, items = _header(entry, "kind"), _part(entry, "items")
        if isinstance(entry, list):
            yield from _unwrapped(entry)
        elif kind == "List" or (kind.endswith("List") and isinstance(items, list)):
            # The items of a typed list, such as an InstanceGroupList, need not repeat their type.
            implied = {"apiVersion": _part(entry, "apiversion"), "kind": kind.removesuffix("List")}
            for item in _unwrapped([items]):
                yield {**implied, **item} if isinstance(item, Mapping) and kind != "List" else item
        elif entry is not None:
            yield entry


def _metadata_problems(document: Mapping[str, Any], where: str) -> Iterator[Problem]:
    """Of an additional object. Some, such as a scheduler's configuration, have no metadata at all."""
    remedy = "must be a mapping of keys to values; fill it in, check the indentation, or remove it"
    metadata = document.get("metadata", {})
    if not isinstance(metadata, Mapping):
        yield Problem(f"{where}.metadata", remedy)
        return
    # Helm leaves an empty `annotations:` in many objects, which does no harm.
    parts = {"labels": metadata.get("labels", {}), "annotations": metadata.get("annotations") or {}}
    yield from (Problem(f"{where}.metadata.{key}", remedy) for key in parts if not isinstance(parts[key], Mapping))


def _part(document: Any, name: str) -> Any:
    entries = document.items() if isinstance(document, Mapping) else ()
    return next((value for key, value in entries if folded(str(key)) == name), None)


def _header(document: Any, name: str) -> str:
    value = _part(document, name)
    return "" if value is None else str(value)[:253]


def _cluster_name(own: list[tuple[str, Json]], problems: list[Problem]) -> str | None:
    names = [dig(document, "metadata.name") for _prefix, document in own if document["kind"] == "Cluster"]
    labels = [(prefix, dig(document, "metadata.labels", {}).get(CLUSTER_LABEL)) for prefix, document in own if prefix]
    name: str | None = next(filter(None, [*names, *(label for _prefix, label in labels)]), None)
    problems.extend(
        Problem(
            f"{prefix}.metadata.labels[{CLUSTER_LABEL}]",
            f"names the cluster {label}, but this manifest is for {name}; correct the label or move the document",
        )
        for prefix, label in labels
        if label and label != name
    )
    return name


def _repeated(own: list[tuple[str, Json]]) -> list[Problem]:
    counts = Counter(prefix for prefix, document in own if document["kind"] != "SSHCredential")
    return [
        Problem(prefix or "Cluster", f"is defined {count} times; keep one document")
        for prefix, count in counts.items()
        if count > 1
    ]


def _incomplete(own: list[tuple[str, Json]], doubtful: set[str]) -> Iterator[Problem]:
    for prefix, document in own:
        path, remedy = "metadata.name", f"give the {document['kind']} a name"
        if document["kind"] == "SSHCredential":
            path, remedy = "spec.publicKey", "give it the text of an SSH public key"
        if not dig(document, path) and doubtful.isdisjoint(path.split(".")):
            yield Problem(f"{prefix}.{path}".lstrip("."), f"is missing; {remedy}")


def _assembled(
    documents: list[Json], objects: list[Json], cluster_name: str | None, spellings: list[dict[str, str]]
) -> Manifest:
    cluster, groups, keys = None, [], []
    for document, keys_as_written in zip(map(as_stored, documents), spellings, strict=True):
        respelled = {path: key for path, key in keys_as_written.items() if path.startswith("spec.")}
        metadata, spec = document["metadata"], document["spec"]
        metadata.pop("generation", None)
        settle_counts(spec.get("rollingUpdate", {}))
        if document["kind"] == "Cluster":
            cluster = Cluster(metadata, spec, respelled=respelled)
        elif document["kind"] == "InstanceGroup":
            if cluster_name:
                metadata.setdefault("labels", {})[CLUSTER_LABEL] = cluster_name
            groups.append(Group(metadata, spec, respelled=respelled))
        else:
            keys.append(spec["publicKey"])
    groups.sort(key=lambda group: group.name)
    return Manifest(cluster, tuple(groups), tuple(dict.fromkeys(keys)), tuple(objects), cluster_name)


def settle_counts(rolling_update: Json) -> None:
    """A template gives "2", but to kOps text in these two places must be a percentage."""
    for name in ("maxSurge", "maxUnavailable"):
        if isinstance(count := rolling_update.get(name), str) and count.isdecimal() and len(count) < 10:
            rolling_update[name] = int(count)
