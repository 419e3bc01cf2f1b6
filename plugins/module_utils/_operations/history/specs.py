"""A cluster's spec as a record holds it: the content of each file, without the stamps that storing gives it."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from ..._common.data import Json, dig, without_empty
from ..._plan.plan import Change
from ..._spec.cluster import Cluster, Group
from ..._store.cluster_folder import ClusterFolder
from ..._store.kinds import SPEC, without_bookkeeping
from ..._store.stored import CONFIG, GROUPS, OBJECTS, SETTINGS, SSH_KEY, read_settings, ssh_key_files


def stored_spec(folder: ClusterFolder, stored: Cluster | None) -> Json:
    """It makes no call, as reading `stored` has read all these files."""
    if stored is None:
        return {}
    files: Json = {
        CONFIG: stored.document(),
        **{GROUPS + group.name: group.document() for group in stored.groups},
        **{location: data.decode() for location, data in folder.read_all(ssh_key_files(folder, stored)).items()},
        OBJECTS: list(stored.objects),
        SETTINGS: read_settings(folder).document(),
    }
    return _recorded(files)


def spec_after(before: Json, changes: Iterable[Change]) -> Json:
    files: Json = {}
    for change in changes:
        resource, found = change.resource, change.found
        if change.key.kind == SPEC:
            files[change.key.name] = resource.fields["content"] if resource else None
        elif change.key.kind == SSH_KEY and resource:
            files[resource.settings["location"]] = resource.fields["public_key"]
        elif change.key.kind == SSH_KEY and found:
            files |= dict.fromkeys(found.outputs["locations"])
    return {location: content for location, content in before.items() if location not in files} | _recorded(files)


def _recorded(files: Json) -> Json:
    kept = without_empty({location: content and _essence(location, content) for location, content in files.items()})
    # So it equals what is read back, also where YAML allows more than JSON.
    return dict(json.loads(json.dumps(kept, default=str)))


def _essence(location: str, content: Any) -> Any:
    if location == SETTINGS:  # Deletion protection is no part of the spec, and an undo must not lift it.
        return without_empty({"pins": content["pins"]})
    if isinstance(content, dict):
        return without_bookkeeping(content)
    return content.strip() if isinstance(content, str) else content


def cluster_in(spec: Json) -> Cluster:
    groups = (spec[location] for location in sorted(spec) if location.startswith(GROUPS))
    return replace(
        Cluster(spec[CONFIG]["metadata"], spec[CONFIG]["spec"]),
        groups=tuple(Group(group["metadata"], group["spec"]) for group in groups),
        ssh_keys=ssh_keys_in(spec),
        objects=tuple(spec.get(OBJECTS, ())),
    )


def ssh_keys_in(spec: Json) -> tuple[str, ...]:
    return tuple(sorted(content for content in spec.values() if isinstance(content, str)))


def pins_in(spec: Json) -> Json:
    return dict(dig(spec.get(SETTINGS), "pins", {}))
