"""Backups in etcd-manager's layout that pass every check, but hold no database."""

import gzip
import hashlib
import json
from datetime import datetime, timedelta, timezone

from ansible_collections.kopsible.kops.plugins.module_utils._operations.task import Task
from ansible_collections.kopsible.kops.plugins.module_utils._operations.workspace import Workspace

from .manifests import NAME

START = datetime(2026, 3, 1, tzinfo=timezone.utc)


def snapshot(content=b""):
    database = content.ljust(4096, b"\0")
    return gzip.compress(database + hashlib.sha256(database).digest())


class Shelf:
    def __init__(self, store, cluster=NAME):
        self.base = f"{store}/{cluster}/backups/etcd"
        self.store = Workspace(Task(mock=True)).stores.of(store)

    def add(self, etcd, minute, version="3.5.21", data=None):
        time = START + timedelta(minutes=minute)
        name = f"{time:%Y-%m-%dT%H:%M:%SZ}-{minute:06d}"
        self.store.write(f"{self.base}/{etcd}/{name}/etcd.backup.gz", snapshot() if data is None else data)
        if version:
            description = {"etcdVersion": version, "timestamp": str(int(time.timestamp()))}
            self.store.write(f"{self.base}/{etcd}/{name}/_etcd_backup.meta", json.dumps(description).encode())
        return name
