"""The clouds that the sandbox plays. Each is loaded at first use, as importing one takes seconds."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args
from urllib.parse import urlsplit

from .cloud import Cloud, EtcdVolume, LaunchFault, Machine
from .gce import credentials as google_credentials
from .openstack import site


@dataclass(frozen=True)
class Plugin:
    hosts: str
    store_scheme: str
    load: Callable[[], Cloud]
    # Dummy credentials for clients. It may write files into the folder that it is given.
    environment: Callable[[Path], dict[str, str]]


def _load_aws() -> Cloud:
    from .aws.account import Aws

    return Aws()


def _aws_environment(folder: Path) -> dict[str, str]:
    return {
        "AWS_ACCESS_KEY_ID": "sandbox",
        "AWS_SECRET_ACCESS_KEY": "sandbox",
        "AWS_REGION": "us-east-1",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CA_BUNDLE": str(folder / "ca.pem"),
        **dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG"), "/dev/null"),
    }


def _load_google() -> Cloud:
    from .gce.account import Google

    return Google()


def _load_openstack() -> Cloud:
    from .openstack.account import OpenStack

    return OpenStack()


PLUGINS = (
    Plugin(r".*\.(amazonaws\.com(\.cn)?|api\.aws)", "s3", _load_aws, _aws_environment),
    Plugin(r".*\.googleapis\.com", "gs", _load_google, google_credentials.environment),
    Plugin(site.HOSTS, "swift", _load_openstack, site.environment),
)


class Clouds:
    def __init__(self) -> None:
        # Held around every use of a cloud, as the emulators are not safe across threads.
        self.lock = threading.RLock()
        self._loaded: dict[Plugin, Cloud] = {}
        self._buckets: list[str] = []
        self._launch_faults: dict[tuple[str, str], LaunchFault] = {}

    def _cloud(self, plugin: Plugin) -> Cloud:
        with self.lock:
            if plugin not in self._loaded:
                self._loaded[plugin] = plugin.load()
                self.provide_buckets(self._buckets)
                self._loaded[plugin].fail_launches(self._launch_faults)
            return self._loaded[plugin]

    def serving(self, host: str) -> Cloud | None:
        return next((self._cloud(plugin) for plugin in PLUGINS if re.fullmatch(plugin.hosts, host)), None)

    def provide_buckets(self, names: Iterable[str]) -> None:
        with self.lock:
            self._buckets = list(names)
            for cloud in self._loaded.values():
                for name in self._buckets:
                    cloud.create_bucket(name)

    def fail_launches(self, cluster: str, group: str, cause: LaunchFault | None) -> None:
        if cause not in (None, *get_args(LaunchFault)):
            raise ValueError(f"cause must be null or one of: {', '.join(get_args(LaunchFault))}")
        with self.lock:
            if cause:
                self._launch_faults[cluster, group] = cause
            else:
                self._launch_faults.pop((cluster, group), None)
            for cloud in self._loaded.values():
                cloud.fail_launches(self._launch_faults)

    def reset(self) -> None:
        with self.lock:
            self._launch_faults.clear()
            self._loaded.clear()

    def read(self, url: str) -> bytes | None:
        parts = urlsplit(url)
        with self.lock:
            clouds = (cloud for plugin, cloud in self._loaded.items() if plugin.store_scheme == parts.scheme)
            return next((cloud.read(parts.netloc, parts.path.lstrip("/")) for cloud in clouds), None)

    def _place(self, url: str) -> tuple[Cloud, str, str]:
        """The cloud, the bucket and the key."""
        parts = urlsplit(url)
        plugin = next(plugin for plugin in PLUGINS if plugin.store_scheme == parts.scheme)
        return self._cloud(plugin), parts.netloc, parts.path.lstrip("/")

    def urls(self, prefix: str) -> list[str]:
        with self.lock:
            cloud, bucket, start = self._place(prefix)
            return [prefix + key.removeprefix(start) for key in cloud.keys(bucket) if key.startswith(start)]

    def write(self, url: str, data: bytes) -> None:
        with self.lock:
            cloud, bucket, key = self._place(url)
            cloud.write(bucket, key, data)

    def delete(self, url: str) -> None:
        with self.lock:
            cloud, bucket, key = self._place(url)
            cloud.delete(bucket, key)

    def etcd_volumes(self, cluster_name: str) -> list[EtcdVolume]:
        with self.lock:
            return [volume for cloud in self._loaded.values() for volume in cloud.etcd_volumes(cluster_name)]

    def destroy_etcd_volumes(
        self, cluster_name: str, members: Collection[str] | None, etcd: str | None
    ) -> list[EtcdVolume]:
        destroyed = []
        with self.lock:
            for cloud in self._loaded.values():
                for volume in cloud.etcd_volumes(cluster_name):
                    if (members is None or volume.member in members) and etcd in (None, volume.etcd):
                        cloud.destroy_volume(volume.id)
                        destroyed.append(volume)
        return destroyed

    def machines(self) -> list[Machine]:
        with self.lock:
            return [machine for cloud in self._loaded.values() for machine in cloud.machines()]

    def api_hosts(self, cluster_name: str) -> set[str]:
        with self.lock:
            return {host for cloud in self._loaded.values() for host in cloud.api_hosts(cluster_name)}
