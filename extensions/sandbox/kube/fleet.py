"""Gives each cluster that has a control-plane instance a Kubernetes, and keeps it in step with the cloud."""

from __future__ import annotations

import logging
import re
import shutil
import tempfile
import threading
import time
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

from ..cloud import Machine
from ..clouds import Clouds
from ..proxy import LOOPBACK, Tunnel
from ..settings import Settings
from .boot import Boot, parse, read_boot
from .control_plane import ControlPlane
from .etcd_manager import EtcdManager
from .kubelets import Kubelets
from .programs import Programs
from .script import Script
from .trust import KEYSET, Trust, read_trust

_API_ADDRESS = re.compile(r"[\d.]+|.*:.*|.*\.elb\..*|api\.(?!.*\.amazonaws\.com).*")
# A burst of writes is looked at once.
_PAUSE = 0.05
_USUAL_SERVICE_RANGE = "100.64.0.0/13"


class Cluster:
    def __init__(self, name: str, config_base: str, folder: Path, clouds: Clouds, programs: Programs, script: Script):
        self._name, self.config_base, self._folder, self._clouds = name, config_base, folder, clouds
        self.control_plane = ControlPlane(folder, programs)
        self.etcd = EtcdManager(name, clouds, self.control_plane, script, self._meet_other_data)
        self._kubelets: Kubelets = Kubelets(
            self.control_plane.api, config_base, clouds.read, script, self._serve_as, self.etcd
        )
        self._servers: list[Trust] = []
        self._renewing = threading.Lock()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._error: str | None = None
        self._service_range = _USUAL_SERVICE_RANGE
        self.hosts: frozenset[str] = frozenset()

    def _meet_other_data(self) -> None:
        self._kubelets.meet_other_data()

    def _run(self) -> None:
        try:
            self.control_plane.start(self._service_range)
        except (OSError, RuntimeError) as error:
            logging.error("%s: %s", self._name, error)
            self._error = str(error)
        else:
            self._kubelets.run(self.control_plane.stopped)

    def follow(self, machines: list[tuple[Machine, Boot]]) -> None:
        self._kubelets.follow(machines)
        try:
            self._renew_certificates(machines)
        except Exception:  # a test may store broken files on purpose, and other clusters must go on
            logging.exception("Failed to read the stored spec or CA of %s", self._name)

    def _renew_certificates(self, machines: list[tuple[Machine, Boot]]) -> None:
        servers = [machine for machine, boot in machines if boot.serves_api]
        addresses = [address for server in servers for address in (server.private_address, server.public_address)]
        names = [f"api.{self._name}", f"api.internal.{self._name}", *self._configured_names(), *addresses]
        hosts = frozenset(name.lower() for name in [*names, *self._clouds.api_hosts(self._name)] if name)
        with self._renewing:
            if not self._servers and (keyset := self._clouds.read(f"{self.config_base}/{KEYSET}")):
                self._servers = [read_trust(keyset, {})]  # to start with, as no node can join before
            if self._servers:
                self.control_plane.trust(self._servers, hosts)
                if self._thread.ident is None:
                    self._service_range = self._configured_service_range(machines)
                    self._thread.start()
            self.hosts = hosts

    def _serve_as(self, servers: list[Trust]) -> None:
        with self._renewing:
            self._servers = servers
            self.control_plane.trust(servers, self.hosts)

    def _configured_names(self) -> list[str | None]:
        spec = parse(self._clouds.read(f"{self.config_base}/config") or "spec: {}")["spec"]
        return [spec.get("masterPublicName"), *spec.get("additionalSans", ())]

    def _configured_service_range(self, machines: list[tuple[Machine, Boot]]) -> str:
        """The DNS add-on asks for an address within it."""
        stored = (
            self._clouds.read(f"{self.config_base}/{boot.config_path}")
            for _machine, boot in machines
            if boot.serves_api
        )
        server = parse(next(filter(None, stored), "{}")).get("APIServerConfig", {}).get("KubeAPIServer", {})
        return str(server.get("serviceClusterIPRange", _USUAL_SERVICE_RANGE))

    def serves(self, host: str) -> bool:
        """Like a real one, the API is down while no node runs it."""
        up = (member for member in self._kubelets.members.values() if member.state == "joined")
        return host in self.hosts and not self.etcd.complaint and any(member.boot.serves_api for member in up)

    def summary(self) -> dict[str, Any]:
        return {
            "api_address": self.control_plane.address,
            "kubeconfig": str(self._folder / "kubeconfig"),
            "error": self._error,
            "addons": self._kubelets.channel.states,
            "nodes": {name: member.state for name, member in self._kubelets.members.items()},
        }

    def stop(self) -> None:
        self._kubelets.stop()
        self.control_plane.stop()
        shutil.rmtree(self._folder, ignore_errors=True)


class Fleet:
    def __init__(self, clouds: Clouds, folder: Path, programs: Programs) -> None:
        self._clouds, self._folder, self._programs = clouds, folder, programs
        self._clusters: dict[str, Cluster] = {}
        self._lock = threading.Lock()
        self._stale = threading.Event()
        self.script = Script()
        folder.mkdir()
        threading.Thread(target=self._keep_up, daemon=True).start()

    @property
    def settings(self) -> Settings:
        return self.script.settings

    def configure(self, settings: Settings) -> None:
        self.script.settings = settings
        self.look_again()

    def look_again(self) -> None:
        self._stale.set()

    def _keep_up(self) -> None:
        while self._stale.wait():
            time.sleep(_PAUSE)
            try:
                self._catch_up()
            except Exception:
                logging.exception("Failed to follow the cloud")

    def _catch_up(self) -> None:
        with self._lock:
            if not self._stale.is_set():
                return
            self._stale.clear()
            machines: defaultdict[str, list[tuple[Machine, Boot]]] = defaultdict(list)
            for machine in self._clouds.machines() if self.settings.kubernetes else ():
                if boot := read_boot(machine.user_data):
                    machines[boot.cluster].append((machine, boot))
                    if boot.role == "ControlPlane" and boot.config_base and boot.cluster not in self._clusters:
                        self._add(boot.cluster, boot.config_base)
            for name, cluster in list(self._clusters.items()):
                stored = self._clouds.read(f"{cluster.config_base}/{KEYSET}") is not None
                if self.settings.kubernetes and (machines[name] or stored):
                    cluster.follow(machines[name])
                else:
                    self._clusters.pop(name).stop()

    def _add(self, name: str, config_base: str) -> None:
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        self._clusters[name] = Cluster(name, config_base, folder, self._clouds, self._programs, self.script)

    def summary(self) -> dict[str, Any]:
        self._catch_up()
        return {name: cluster.summary() for name, cluster in list(self._clusters.items())}

    def back_up_etcd(self, name: str) -> dict[str, str]:
        with self._lock:
            if name not in self._clusters:
                raise ValueError(f"no cluster {name} runs")
            try:
                return self._clusters[name].etcd.back_up()
            except RuntimeError as error:
                raise ValueError(str(error)) from error

    def tunnel(self, host: str, port: int) -> Tunnel | None:
        for cluster in list(self._clusters.values()):
            if host in (LOOPBACK, "localhost") and port == cluster.control_plane.port:
                return Tunnel(port, lambda: True)
            if host in cluster.hosts:
                return Tunnel(cluster.control_plane.port, partial(cluster.serves, host))
        # Where no cluster answers yet, a client must see a dead address and not a stranger's certificate.
        return Tunnel(0, lambda: False) if _API_ADDRESS.fullmatch(host) else None

    def reset(self) -> None:
        with self._lock:
            while self._clusters:
                self._clusters.popitem()[1].stop()
            self.script.clear()
