"""The use case of `kops_lost_files`: bringing a cluster's files back from a bucket's old versions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from functools import cached_property, partial

from ..._common.concurrency import Memo, parallel
from ..._common.data import Json
from ..._common.errors import Problem, Refused, refuse
from ..._common.log import log
from ..._spec.parse import stored_cluster
from ..._store.cluster_folder import OWN_FILES, ClusterFolder
from ..._store.history import HISTORY, Record, parse_history
from ..._store.store import Event
from ..._store.stored import CONFIG
from ..task import Task
from ..transaction import Proposal, transact
from ..workspace import Workspace
from .layout import Sort, sort_of
from .present import Present, is_readable
from .writing import Comeback, propose_comeback

# Files that went this long before `config` did not go in the same accident.
_SAME_ACCIDENT = timedelta(hours=1)
_BULK = (Sort.GENERATED, Sort.SNAPSHOT)


@dataclass(frozen=True, kw_only=True)
class LostFilesTask(Task):
    name: str
    files: list[str] | None
    versions: Json | None


def recover_files(task: LostFilesTask) -> Json:
    workspace = Workspace(task)
    return transact(workspace, task.name, lambda folder: _Recovery(workspace, task, folder).propose())


def _stamp(time: datetime) -> str:
    return f"{time:%Y-%m-%dT%H:%M:%SZ}"


class _Recovery:
    def __init__(self, workspace: Workspace, task: LostFilesTask, folder: ClusterFolder) -> None:
        self._task, self._folder = task, folder
        self._events: Memo[str, list[Event]] = Memo(lambda place: folder.stores.of(place).past(f"{place}/"))
        self._content: Memo[Event, bytes] = Memo(lambda event: folder.stores.of(event.url).read_past(event))
        self._present = Present(workspace, folder, stored_cluster(self._config()))
        # By path, newest first.
        self._past: dict[str, list[Event]] = defaultdict(list)
        layout = self._present.layout
        for events in parallel(self._events, layout.folders()):
            for event in events:
                if path := layout.path(event.url):
                    self._past[path].append(event)

    def _config(self) -> bytes:
        folder = self._folder
        if (data := folder.read(CONFIG)) is not None and is_readable(CONFIG, data):
            return data
        events = [event for event in self._events(folder.base) if event.url == folder.url(CONFIG)]
        if event := self._newest(events, partial(is_readable, CONFIG)):
            return self._content(event)
        cause = f"{folder.base} has no readable {CONFIG}, and no old version of it"
        raise Refused([Problem("name", f"{cause}; check name and state_store, or read an archive with kops_backup")])

    def _newest(self, events: Sequence[Event], fits: Callable[[bytes], bool]) -> Event | None:
        return next((event for event in events if event.id and fits(self._content(event))), None)

    def propose(self) -> Proposal:
        paths = sorted(path for path, events in self._past.items() if any(event.id for event in events))
        if not (paths or self._folder.stores.of(self._folder.base).keeps_past(self._folder.base)):
            cause = f"{self._folder.base} is in a store that keeps no old versions"
            raise Refused([Problem("state_store", f"{cause}; read an archive with kops_backup instead")])
        refuse(self._problems(paths))
        states = dict(zip(paths, parallel(self._state, paths), strict=True))
        left = {path: why for path in paths if states[path] == "missing" and (why := self._reason_to_leave(path))}
        wanted = [path for path in paths if self._is_wanted(path, states[path], path in left)]
        chosen = {path: event for path, event in zip(wanted, parallel(self._choice, wanted), strict=True) if event}
        listed = [path for path in paths if sort_of(path) not in _BULK or path in chosen]
        for path in (each for each in wanted if each not in chosen and each not in (self._task.versions or {})):
            left[path] = "none of its old versions is readable and fits the cluster"
        for path in (each for each in listed if each in left and each not in chosen and self._task.files is None):
            log.warning("%s is %s, and stays so: %s.", path, states[path], left[path])
        described = [self._described(path, states[path], chosen.get(path), left.get(path)) for path in listed]
        files = {
            path: Comeback(f"version {event.id} of {_stamp(event.time)}", partial(self._content, event))
            for path, event in chosen.items()
        }
        return propose_comeback(self._present, files, {"files": described})

    def _problems(self, paths: list[str]) -> list[Problem]:
        remedy = "run in check mode without this option to list them"
        return [
            *(
                Problem("files", f"{pattern!r} matches no file that has an old version; {remedy}")
                for pattern in self._task.files or ()
                if not any(fnmatchcase(path, pattern) for path in paths)
            ),
            *(
                Problem(f"versions.{path}", f"it has no old version {version!r}; {remedy}")
                for path, version in (self._task.versions or {}).items()
                if not any(event.id == str(version) for event in self._past.get(path, ()))
            ),
        ]

    def _state(self, path: str) -> str:
        if path not in self._present.paths:
            return "missing"
        is_sound = sort_of(path) in _BULK or self._present.is_sound(path, self._present.read(path) or b"")
        return "present" if is_sound else "damaged"

    def _is_wanted(self, path: str, state: str, has_reason_to_stay: bool) -> bool:
        task = self._task
        if task.files is None and task.versions is None:
            return state != "present" and not has_reason_to_stay
        is_named = any(fnmatchcase(path, pattern) for pattern in task.files or ())
        return path in (task.versions or {}) or (is_named and state != "present")

    def _choice(self, path: str) -> Event | None:
        events = self._past[path]
        if path in (versions := self._task.versions or {}):
            event = next(each for each in events if each.id == str(versions[path]))
            return None if self._content(event) == self._present.read(path) else event
        if sort_of(path) in _BULK:
            return next(event for event in events if event.id)
        return self._newest(events, partial(self._present.is_sound, path))

    def _reason_to_leave(self, path: str) -> str | None:
        """Why a missing file comes back only if the task names it."""
        present, deleted, sort = self._present, self._past[path][0].time, sort_of(path)
        if _stamp(deleted) < str(present.cluster.metadata.get("creationTimestamp") or ""):
            return "it belonged to an earlier cluster of this name"
        if present.is_vital(path):
            return None
        lost_config = self._past[CONFIG][0].time if CONFIG not in present.paths else None
        if lost_config and deleted < lost_config - _SAME_ACCIDENT:
            return "it was deleted long before the rest"
        if self._was_given_up(path, deleted):
            return "a task removed it, or has run since without it"
        if sort is Sort.SNAPSHOT:
            return "etcd-manager deletes old snapshots itself"
        if sort is Sort.GENERATED:
            return None if lost_config and present.may_run else "an apply writes it again"
        if lost_config or self._history or sort is Sort.HISTORY:
            return None
        return "the cluster has no history that tells whether it was deleted on purpose"

    @cached_property
    def _history(self) -> tuple[list[Record], str] | None:
        """The records, and when the store got the last of them."""
        data = self._present.read(HISTORY)
        if data is not None and is_readable(HISTORY, data):
            return parse_history(data), _stamp(self._folder.entries[HISTORY].modified)
        event = self._newest(self._past.get(HISTORY, ()), partial(is_readable, HISTORY))
        return (parse_history(self._content(event)), _stamp(event.time)) if event else None

    def _was_given_up(self, path: str, deleted: datetime) -> bool:
        if not self._history or path == HISTORY:
            return False
        (records, written), sort = self._history, sort_of(path)
        location = self._present.layout.url(path).removeprefix(f"{self._folder.base}/")
        if sort in (Sort.SPEC, Sort.SSH_KEY) and not path.startswith(OWN_FILES):
            return location not in records[-1].spec
        if _stamp(deleted) != written:
            return _stamp(deleted) < written
        # S3 tells times only to the second.
        names = {f"spec {path}", f"secret {path.removeprefix('secrets/')}"}
        return any(names.intersection(record.removed) for record in records)

    def _described(self, path: str, state: str, chosen: Event | None, left: str | None) -> Json:
        sort = sort_of(path)
        return {
            "path": path,
            "kind": sort and sort.value,
            "state": state,
            "versions": [{"id": event.id, "time": _stamp(event.time)} for event in self._past[path] if event.id],
            "restored_version": chosen and chosen.id,
            "left_because": None if chosen else left,
        }
