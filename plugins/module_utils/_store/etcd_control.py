"""The files that steer one etcd cluster's etcd-manager, after pkg/commands/vfs.go of its source.

A leader reads the commands when it is elected, and again and again while etcd has no member. To restore, it drops
etcd's data, writes the cluster spec anew, copies the backup in, and deletes the command.
"""

from __future__ import annotations

import contextlib
import json
import time
from dataclasses import dataclass
from datetime import datetime, timezone

from .._common.data import Json
from .._common.errors import KopsError
from .store import ABSENT, Conflict, Store

COMMAND_FILE = "_command.json"
# etcd-manager never ends the spec like this, so the stamp lasts until a restore begins. It does not alter the meaning.
_STAMP = b"\n\n"


@dataclass(frozen=True)
class EtcdControl:
    """It asks the store each time, as etcd-manager takes no lease."""

    store: Store
    # The backup store.
    url: str

    @property
    def _spec_url(self) -> str:
        return f"{self.url}/control/etcd-cluster-spec"

    @property
    def _marker_url(self) -> str:
        return f"{self.url}/control/etcd-cluster-created"

    def command_url(self, name: str) -> str:
        return f"{self.url}/control/{name}/{COMMAND_FILE}"

    def spec(self) -> Json | None:
        """None if it is missing or damaged."""
        blob = self.store.read(self._spec_url)
        try:
            spec = json.loads(blob.data if blob else b"")
            return {"memberCount": int(spec["memberCount"]), "etcdVersion": str(spec["etcdVersion"])}
        except (ValueError, KeyError, TypeError):
            return None

    def _required_spec(self) -> Json:
        if spec := self.spec():
            return spec
        raise KopsError(f"{self._spec_url} is missing or damaged. Run kops_cluster, which writes it again.")

    def stamp(self) -> None:
        self.store.write(self._spec_url, json.dumps(self._required_spec(), indent=2).encode() + _STAMP)

    def is_stamped(self) -> bool:
        blob = self.store.read(self._spec_url)
        return bool(blob and blob.data.endswith(_STAMP))

    def created(self) -> datetime | None:
        """When etcd was first formed, to the second."""
        blob = self.store.read(self._marker_url)
        try:
            return datetime.fromtimestamp(json.loads(blob.data if blob else b"")["timestamp"] // 10**9, timezone.utc)
        except (ValueError, KeyError, TypeError, OverflowError):
            return None

    def forbid_empty_start(self) -> None:
        """Without the marker, etcd-manager would form an empty etcd and soon back that up."""
        if self.store.read(self._marker_url) is None:
            with contextlib.suppress(Conflict):
                self.store.write(self._marker_url, json.dumps({"timestamp": time.time_ns()}).encode(), ABSENT)

    def has_command(self, name: str) -> bool:
        return self.store.read(self.command_url(name)) is not None

    def order_restore(self, name: str, backup: str) -> None:
        restore = {"clusterSpec": self._required_spec(), "backup": backup}
        command = {"timestamp": str(time.time_ns()), "restoreBackup": restore}
        self.store.write(self.command_url(name), json.dumps(command, indent=2).encode())

    def withdraw(self, name: str) -> None:
        self.store.delete([self.command_url(name)])
