"""Plays etcd-manager for one cluster, after pkg/controller, pkg/backup and pkg/commands of its source.

One real etcd holds the data of all the cluster's etcd clusters. Each of them is followed by the volumes that hold it.
"""

from __future__ import annotations

import gzip
import itertools
import json
import logging
import time
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from ..clouds import Clouds
from .boot import Json
from .control_plane import ControlPlane
from .script import Holders, Script

_MAIN = "main"
_MARKER, _SPEC, _COMMAND = "control/etcd-cluster-created", "control/etcd-cluster-spec", "/_command.json"
_META, _DATA = "_etcd_backup.meta", "etcd.backup.gz"
_STORE_FLAG = "--backup-store="
_BROKEN = (KeyError, TypeError, ValueError, OSError, EOFError, RuntimeError, zlib.error)


def _majority(count: int) -> int:
    return count // 2 + 1


def _protojson(value: Json) -> bytes:
    return json.dumps(value, indent=2).encode()


@dataclass(frozen=True)
class _Etcd:
    name: str
    store: str


class EtcdManager:
    def __init__(
        self, cluster: str, clouds: Clouds, control_plane: ControlPlane, script: Script, restored: Callable[[], None]
    ) -> None:
        """`restored` is called once the API serves other data."""
        self._cluster, self._clouds, self._control_plane = cluster, clouds, control_plane
        self._script, self._restored = script, restored
        self._etcds: dict[str, _Etcd] = {}
        self._sequence = itertools.count(1)
        self._failed_commands: set[str] = set()
        # Why there is no API. Empty while there is one.
        self.complaint = ""

    def start(self, manifests: Iterable[Json], peers: int) -> None:
        """On one more machine. Only then does etcd-manager look for commands."""
        for pod in manifests:
            name = pod["metadata"]["name"].removeprefix("etcd-manager-")
            for flag in (word for each in pod["spec"]["containers"] for word in each.get("args", ())):
                if flag.startswith(_STORE_FLAG):
                    self._etcds[name] = _Etcd(name, flag.removeprefix(_STORE_FLAG).rstrip("/"))
        self._failed_commands.clear()
        self.look(peers, is_starting=True)

    def look(self, peers: int, is_starting: bool = False) -> None:
        """`peers` is the number of machines on which it runs."""
        had_api = not self.complaint
        restored = [etcd.name for etcd in self._etcds.values() if peers and self._reconcile(etcd, peers, is_starting)]
        lost = [etcd.name for etcd in self._etcds.values() if not self._has_quorum(etcd)]
        if lost:
            self.complaint = f"etcd {', '.join(lost)} has no quorum; must issue restore-backup command to proceed"
            self._control_plane.halt()
        elif restored or not had_api:
            self._control_plane.resume()
            self.complaint = ""
            self._restored()

    def _volumes(self, etcd: _Etcd) -> frozenset[str]:
        return frozenset(each.id for each in self._clouds.etcd_volumes(self._cluster) if each.etcd == etcd.name)

    def _spec(self, etcd: _Etcd) -> Json:
        try:
            return dict(json.loads(self._clouds.read(f"{etcd.store}/{_SPEC}") or b"{}"))
        except (ValueError, TypeError):
            return {}

    def _holders(self, etcd: _Etcd) -> Holders | None:
        return self._script.etcd_holders.get((self._cluster, etcd.name))

    def _has_quorum(self, etcd: _Etcd) -> bool:
        """One that is yet to be formed keeps nothing down."""
        if (holders := self._holders(etcd)) is None:
            return self._clouds.read(f"{etcd.store}/{_MARKER}") is None
        size = min(holders.size, self._spec(etcd).get("memberCount", holders.size))
        return len(holders.volumes & self._volumes(etcd)) >= _majority(size)

    def _hold(self, etcd: _Etcd, volumes: frozenset[str], size: int) -> None:
        self._script.etcd_holders[self._cluster, etcd.name] = Holders(volumes, size)

    def _reconcile(self, etcd: _Etcd, peers: int, is_starting: bool) -> bool:
        """Returns whether the real etcd got other data."""
        volumes, holders, spec = self._volumes(etcd), self._holders(etcd), self._spec(etcd)
        count, is_emptied = spec.get("memberCount", len(volumes)), False
        if holders and self._has_quorum(etcd):  # empty members join the others
            self._hold(etcd, volumes, min(count, max(holders.size, len(volumes))))
        elif volumes and spec and self._clouds.read(f"{etcd.store}/{_MARKER}") is None:
            if is_emptied := holders is not None and etcd.name == _MAIN:
                self._control_plane.replace_data(None)
            self._hold(etcd, volumes, len(volumes))
            self._clouds.write(f"{etcd.store}/{_MARKER}", json.dumps({"timestamp": time.time_ns()}).encode())
        elif not (holders and holders.volumes & volumes):
            is_starting = True  # a leader without any member reads the commands again and again
        can_restore = is_starting and min(peers, len(volumes)) >= _majority(count)
        return (can_restore and self._carry_out_commands(etcd, volumes)) or is_emptied

    def _carry_out_commands(self, etcd: _Etcd, volumes: frozenset[str]) -> bool:
        commands = sorted(url for url in self._clouds.urls(f"{etcd.store}/control/") if url.endswith(_COMMAND))
        for url in commands:
            if url in self._failed_commands:
                return False
            try:
                self._restore(etcd, json.loads(self._clouds.read(url) or b"")["restoreBackup"], volumes)
            except _BROKEN as error:
                logging.warning("Failed to carry out %s: %r", url, error)
                self._failed_commands.add(url)
                return False
            self._clouds.delete(url)
        return bool(commands) and etcd.name == _MAIN

    def _restore(self, etcd: _Etcd, command: Json, volumes: frozenset[str]) -> None:
        spec, backup = command["clusterSpec"], command["backup"]
        # The real one, too, drops the data before it looks at the backup.
        self._hold(etcd, frozenset(), spec["memberCount"])
        meta, data = (self._clouds.read(f"{etcd.store}/{backup}/{name}") or b"" for name in (_META, _DATA))
        if not json.loads(meta)["etcdVersion"].startswith("3."):
            raise ValueError("only etcd 3 is supported")
        snapshot = gzip.decompress(data)
        if etcd.name == _MAIN:
            self._control_plane.replace_data(snapshot)
        self._hold(etcd, volumes, spec["memberCount"])
        self._clouds.write(f"{etcd.store}/{_SPEC}", _protojson(spec))
        self._script.note("etcd_restored", self._cluster, etcd=etcd.name, backup=backup)

    def back_up(self) -> dict[str, str]:
        """Returns the backup's name for each etcd cluster."""
        if self.complaint or not self._etcds:
            raise ValueError(f"etcd of {self._cluster} does not run")
        data, now = gzip.compress(self._control_plane.snapshot(), 1), int(time.time())
        name = f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(now))}-{next(self._sequence):06d}"
        for etcd in list(self._etcds.values()):
            spec = self._spec(etcd)
            meta = {"etcdVersion": spec.get("etcdVersion"), "timestamp": str(now), "clusterSpec": spec}
            self._clouds.write(f"{etcd.store}/{name}/{_DATA}", data)
            self._clouds.write(f"{etcd.store}/{name}/{_META}", _protojson(meta))
        return dict.fromkeys(self._etcds, name)
