"""kops, set up for one cluster.

kops plans only from what is stored. So it is never shown the real store, but a private one that holds the spec in
question. That spec's `configBase` leads kops to the real keys and generated files.
"""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from .._common import yaml_text
from .._common.data import Json, dig
from .._common.errors import KopsError
from .._pki.ssh import fingerprint
from .._plan.redact import hidden_texts
from .._sessions.options import ConnectionOptions
from .._sessions.sessions import Sessions
from .._spec.cluster import Cluster
from .._store.stored import CONFIG, GROUPS, OBJECTS
from .environment import mock_environment, real_environment
from .groups import GroupNames
from .output import group_counts, json_value
from .program import Program, find_binary

# Relative to kops's working folder, so that no random name gets into a plan.
_PRIVATE_KEYS, _PRIVATE_BASE = "keys", "base"
# What `kops delete cluster` empties.
_STORE_FIELDS = ("keyStore", "secretStore")


@dataclass(frozen=True)
class Machine:
    id: str
    group: str
    node: str | None
    needs_update: bool
    # As `kops get instances` lists it.
    details: Json


@contextlib.contextmanager
def open_kops(options: ConnectionOptions, sessions: Sessions, cluster: Cluster) -> Iterator[Kops]:
    """`cluster` must have its `configBase`."""
    with tempfile.TemporaryDirectory(prefix="kopsible-") as name:
        folder = Path(name)
        if options.mock:
            environment = mock_environment(cluster, folder)
        else:
            environment = real_environment(options, sessions, cluster, folder)
        yield Kops(options, cluster, folder, environment)


class Kops:
    def __init__(self, options: ConnectionOptions, cluster: Cluster, folder: Path, environment: dict[str, str]) -> None:
        self._cluster, self._folder, self._api_server = cluster, folder, options.api_server
        self._kubeconfig, no_settings = folder / "kubeconfig", folder / "kops.yaml"
        no_settings.touch()
        own = {"KUBECONFIG": str(self._kubeconfig), "KOPS_FEATURE_FLAGS": ",".join(options.feature_flags)}
        common = (f"--config={no_settings}", f"--state=file://{folder}/store", f"--name={cluster.name}")
        # kops quotes the values that it rejects.
        secrets = hidden_texts([cluster.spec, *(group.spec for group in cluster.groups), *cluster.objects])
        self.program = Program(find_binary(options.kops_binary), folder, environment | own, common, secrets)
        self._show(cluster)

    def _write(self, path: str, text: str) -> None:
        (self._folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self._folder / path).write_text(text, encoding="utf-8")

    def _show(self, cluster: Cluster) -> None:
        base = f"store/{cluster.name}/"
        self._write(base + CONFIG, yaml_text.dump(cluster.document()))
        for group in cluster.groups:
            self._write(base + GROUPS + group.name, yaml_text.dump(group.document()))
        if cluster.objects:
            self._write(base + OBJECTS, yaml_text.dump_all(cluster.objects))

    def show_ssh_keys(self) -> None:
        """For the plan of a new cluster, as kops looks for SSH keys only in the key store."""
        for key in self._cluster.ssh_keys:
            self._write(f"{_PRIVATE_KEYS}/ssh/public/admin/{fingerprint(key).replace(':', '')}", key)
        self._show(replace(self._cluster, spec=self._cluster.spec | {"keyStore": f"file://{_PRIVATE_KEYS}"}))

    def hide_stores(self) -> None:
        """Leaves `kops delete cluster` only the cloud. It would also delete the lease and etcd's snapshots."""
        spec = {field: value for field, value in self._cluster.spec.items() if field not in _STORE_FIELDS}
        if discovery := spec.get("serviceAccountIssuerDiscovery"):
            kept = {field: value for field, value in discovery.items() if field != "discoveryStore"}
            spec["serviceAccountIssuerDiscovery"] = kept
        (self._folder / _PRIVATE_BASE).mkdir()
        self._show(replace(self._cluster, spec=spec | {"configBase": f"file://{self._folder / _PRIVATE_BASE}"}))

    def version(self) -> str:
        return self.program.ask("version", "--short").strip()

    @cached_property
    def api_url(self) -> str:
        """Also gives kops a login of its own, which its older releases take from the kubeconfig."""
        self.program.ask("export kubeconfig", "--admin=72h")
        config = yaml_text.load(self._kubeconfig.read_bytes())
        endpoint = config["clusters"][0]["cluster"]
        if self._api_server:
            endpoint["server"] = self._api_server if "://" in self._api_server else f"https://{self._api_server}"
            self._kubeconfig.write_text(yaml_text.dump(config))
        return str(endpoint["server"])

    def login(self, command: str) -> list[str]:
        """The flags for a command that calls the Kubernetes API."""
        url = self.api_url
        return [f"--api-server={url}"] if self._api_server and self.program.accepts(command, "--api-server") else []

    def counts(self, cloud_only: bool = True) -> dict[str, dict[str, int]]:
        command = "rolling-update cluster"
        return group_counts(self.program.ask(command, *(["--cloudonly"] if cloud_only else self.login(command))))

    def machines(self) -> list[Machine]:
        command, names = "get instances", GroupNames(self._cluster)
        listed = json_value(self.program.ask(command, "--output=json", *self.login(command)), command)
        machines = [
            Machine(
                item["id"],
                names.group_of(item["instanceGroup"]) or item["instanceGroup"],
                item.get("nodeName"),
                item["status"] != "UpToDate",
                item,
            )
            for item in listed or ()
        ]
        return sorted(machines, key=lambda machine: (machine.group, machine.id))

    def validation(self) -> Json:
        """Its `failures` and `nodes`. Raises KopsError if kops could not get as far as judging."""
        command = "validate cluster"
        output = self.program.attempt(command, "--output=json", *self.login(command))
        result: Json = json_value(output.text, command) if output.text.strip() else {}
        if output.status and not dig(result, "failures"):
            raise KopsError(output.log_tail)
        return result

    def update(self, guard: Callable[[], None], flags: list[str]) -> None:
        self.program.act(guard, "update cluster", "--create-kube-config=false", *flags)
