"""A cluster's history, in one file, so that listing or deleting a cluster takes no longer as its history grows.

The oldest record holds a whole spec, and each later one only the files in which its spec differs.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Literal

from .._common.data import Json, without_none
from .._common.errors import CloudError, KopsError
from .cluster_folder import OWN_FILES, ClusterFolder
from .own_files import own_content, own_document

HISTORY = OWN_FILES + "history.json"
MOST_KEPT = 100

# `found` is no run of ours, but the spec that one came upon: kOps or a person had stored it.
Action = Literal["spec", "keys", "roll", "restore", "found"]
Outcome = Literal["done", "failed", "unfinished"]


@dataclass(frozen=True, kw_only=True)
class Record:
    revision: int
    time: str
    action: Action
    outcome: Outcome
    reason: str | None = None
    identity: str | None = None
    user: str | None = None
    host: str | None = None
    commit: str | None = None
    job: str | None = None
    plan_digest: str | None = None
    summary: str = ""
    # The files of the spec, the secrets and the SSH keys that the run deleted, as its plan names them.
    removed: Sequence[str] = ()
    # The content of each of the spec's files, by its location.
    spec: Json

    def facts(self) -> Json:
        """All but the spec."""
        return {field.name: getattr(self, field.name) for field in fields(self) if field.name != "spec"}


def read_history(folder: ClusterFolder) -> list[Record]:
    """Oldest first. It makes one call, and none for a cluster without a history."""
    try:
        data = folder.read(HISTORY)
        return [] if data is None else parse_history(data)
    except CloudError:
        raise
    except KopsError as error:
        raise KopsError(f"Failed to read {folder.url(HISTORY)}: {error}") from error
    except (ValueError, TypeError, KeyError) as error:
        remedy = "Bring it back with the role recover_store, or delete it to begin a new history."
        raise KopsError(f"{folder.url(HISTORY)} is damaged ({error}). {remedy}") from error


def parse_history(data: bytes) -> list[Record]:
    return list(_records(own_content(data)["records"]))


def last_change(folder: ClusterFolder) -> Record | None:
    return next(reversed(read_history(folder)), None)


def _records(stored: list[Json]) -> Iterator[Record]:
    spec: Json = {}
    for entry in stored:
        spec = without_none(spec | entry["spec"])
        yield replace(Record(**entry), revision=int(entry["revision"]), spec=spec)


def history_bytes(records: Sequence[Record]) -> bytes:
    """Of the last `MOST_KEPT`. It has no indentation, which would take Python's slow encoder."""
    entries = []
    before: Json = {}
    for record in records[-MOST_KEPT:]:
        spec = record.spec
        changed = {name: spec.get(name) for name in sorted({*before, *spec}) if spec.get(name) != before.get(name)}
        entries.append(record.facts() | {"spec": changed})
        before = spec
    return json.dumps(own_document({"records": entries})).encode()
