"""One cluster's etcd, kube-apiserver, kube-controller-manager and kube-scheduler."""

from __future__ import annotations

import json
import shutil
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from ..certificates import PEM, Authority, key_pem, new_key
from ..proxy import LOOPBACK
from .api import INTERNAL_NAME, Api
from .programs import NAMES, Programs
from .trust import Trust

_START_TIMEOUT = 180
# Sockets are files in our private folder, which etcd wants named like host and port.
_CLIENTS, _PEERS = "unix://etcd:1", "unix://etcd:2"
_MEMBER = ("--data-dir=etcd-data", f"--initial-advertise-peer-urls={_PEERS}", f"--initial-cluster=default={_PEERS}")


def _reserve_port() -> socket.socket:
    """Bound but not listening, so that the port is ours alone and the API server can still share it."""
    holder = socket.socket()
    holder.bind((LOOPBACK, 0))
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
    return holder


class ControlPlane:
    def __init__(self, folder: Path, programs: Programs) -> None:
        self._folder, self._programs = folder, programs
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()
        self._service_range = ""
        self._trusted: tuple[Sequence[Trust], frozenset[str]] | None = None
        self._reservation = _reserve_port()
        self.port: int = self._reservation.getsockname()[1]
        self.address = f"https://{LOOPBACK}:{self.port}"
        self.stopped = threading.Event()
        internal = Authority.create()
        self._write("internal-ca.pem", internal.certificate.public_bytes(PEM))
        self._write("internal.pem", internal.server_pem([INTERNAL_NAME]))
        self._write("service-account.pem", key_pem(new_key()))
        self.api = Api(self.port, folder / "internal-ca.pem")
        self._write("tokens.csv", f"{self.api.token},sandbox,sandbox,system:masters\n".encode())
        self._write("kubeconfig", self._kubeconfig())

    def _write(self, name: str, data: bytes) -> None:
        draft = self._folder / "draft"
        draft.write_bytes(data)
        draft.replace(self._folder / name)

    def _kubeconfig(self) -> bytes:
        cluster = {"server": self.address, "certificate-authority": "internal-ca.pem", "tls-server-name": INTERNAL_NAME}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": {"token": self.api.token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "current-context": "sandbox",
        }
        return json.dumps(config).encode()

    def trust(self, servers: Sequence[Trust], hosts: frozenset[str]) -> None:
        """One API server stands for all, the oldest first, so it accepts only whom they all accept.

        It notices when these files change.
        """
        if (servers, hosts) != self._trusted:
            common = frozenset.intersection(*(server.trusted for server in servers)) or servers[0].trusted
            self._write("client-ca.pem", b"".join(certificate.public_bytes(PEM) for certificate in common))
            self._write("serving.pem", servers[0].signer.server_pem(sorted(hosts | {LOOPBACK, "localhost"})))
            self._trusted = (servers, hosts)

    def start(self, service_range: str) -> None:
        self._service_range = service_range
        paths = {name: self._programs.find(name) for name in NAMES}
        self._run(
            paths["etcd"],
            *_MEMBER,
            f"--listen-client-urls={_CLIENTS}",
            f"--advertise-client-urls={_CLIENTS}",
            f"--listen-peer-urls={_PEERS}",
            "--unsafe-no-fsync",
            "--log-level=warn",
        )
        self._run(
            paths["kube-apiserver"],
            f"--etcd-servers={_CLIENTS}",
            f"--bind-address={LOOPBACK}",
            f"--secure-port={self.port}",
            "--permit-port-sharing",
            # It is only shown to clients. A loopback address is refused, and so is one of another family.
            f"--advertise-address={'2001:db8::1' if ':' in service_range else '192.0.2.1'}",
            "--endpoint-reconciler-type=none",
            "--tls-cert-file=serving.pem",
            "--tls-private-key-file=serving.pem",
            f"--tls-sni-cert-key=internal.pem,internal.pem:{INTERNAL_NAME}",
            "--client-ca-file=client-ca.pem",
            "--token-auth-file=tokens.csv",
            "--anonymous-auth=false",
            "--authorization-mode=Node,RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-account-key-file=service-account.pem",
            "--service-account-signing-key-file=service-account.pem",
            f"--service-cluster-ip-range={service_range}",
            "--allow-privileged",
            "--enable-priority-and-fairness=false",
            "--disable-admission-plugins=TaintNodesByCondition",
            "--egress-selector-config-file=" + self._no_way_out(),
            "--profiling=false",
            "--feature-gates=WatchList=false",  # with an older etcd, it makes watches hang
        )
        self._wait_until_ready()
        shared = ("--kubeconfig=kubeconfig", "--leader-elect=false", "--secure-port=0")
        unthrottled = ("--kube-api-qps=500", "--kube-api-burst=500")
        # Nodes send no heartbeats, so that an idle cluster costs next to nothing.
        patient = ("--node-monitor-grace-period=8760h", "--node-monitor-period=1m", "--controller-start-interval=0")
        self._run(paths["kube-controller-manager"], *shared, *unthrottled, *patient)
        self._run(paths["kube-scheduler"], *shared, *unthrottled)

    def _no_way_out(self) -> str:
        """Nodes, pods and webhooks have made-up addresses. Calls to them go to a socket that does not exist."""
        connection = {"proxyProtocol": "HTTPConnect", "transport": {"uds": {"udsName": "no-network"}}}
        config = {
            "apiVersion": "apiserver.k8s.io/v1beta1",
            "kind": "EgressSelectorConfiguration",
            "egressSelections": [{"name": name, "connection": connection} for name in ("cluster", "controlplane")],
        }
        self._write("egress.json", json.dumps(config).encode())
        return "egress.json"

    def _run(self, program: str, *arguments: str) -> None:
        name = Path(program).name
        with self._lock, (self._folder / f"{name}.log").open("wb") as log:
            if not self.stopped.is_set():
                self._processes[name] = subprocess.Popen(
                    [program, *arguments], cwd=self._folder, env={}, stdin=subprocess.DEVNULL, stdout=log, stderr=log
                )

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_TIMEOUT
        while not self.api.is_ready() and not self.stopped.wait(0.1):
            for name, process in self._processes.items():
                if process.poll() is not None:
                    raise RuntimeError(f"{name} ended. See {self._folder / name}.log.")
            if time.monotonic() > deadline:
                raise RuntimeError(f"kube-apiserver did not become ready. See the logs in {self._folder}.")

    def _run_etcd_tool(self, tool: str, *arguments: str) -> None:
        command = [self._programs.find(tool), *arguments]
        result = subprocess.run(command, cwd=self._folder, env={}, capture_output=True, text=True, check=False)
        if result.returncode:
            raise RuntimeError(f"{tool} failed: {result.stderr.strip()[-500:]}")

    def snapshot(self) -> bytes:
        self._run_etcd_tool("etcdctl", f"--endpoints={_CLIENTS}", "snapshot", "save", "saved.db")
        return (self._folder / "saved.db").read_bytes()

    def replace_data(self, snapshot: bytes | None) -> None:
        """Halts the programs. Without a snapshot, etcd will be empty."""
        self.halt()
        shutil.rmtree(self._folder / "etcd-data", ignore_errors=True)
        if snapshot is not None:
            self._write("restored.db", snapshot)
            # etcd 3.5 brought a tool of its own for this, and 3.6 has no other.
            tool = "etcdutl" if Path(self._programs.find("etcd")).with_name("etcdutl").exists() else "etcdctl"
            self._run_etcd_tool(tool, "snapshot", "restore", "restored.db", *_MEMBER)

    def halt(self) -> None:
        with self._lock:
            for process in self._processes.values():
                process.kill()
                process.wait()
            self._processes = {}
            # A killed etcd leaves its sockets, and then cannot listen on them.
            for url in (_CLIENTS, _PEERS):
                (self._folder / url.removeprefix("unix://")).unlink(missing_ok=True)

    def resume(self) -> None:
        if not self._processes:
            self.start(self._service_range)

    def stop(self) -> None:
        self.stopped.set()
        self.halt()
        self._reservation.close()
