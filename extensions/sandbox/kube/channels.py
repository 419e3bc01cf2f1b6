"""Installs and updates a cluster's add-ons from its bootstrap channel, by the rules of kOps's `channels` program."""

from __future__ import annotations

import contextlib
import json
import posixpath
from collections.abc import Callable
from urllib.parse import urlencode

import yaml

from ..certificates import PEM, Authority, key_pem
from .api import Api, ApiError
from .applier import Applier
from .boot import Json, parse, parse_all

# The static pod that does this work on a real control-plane node.
POD_NAME = "kops-channels"
_INSTALLED = "installed"
_SYSTEM_NAMESPACE = "kube-system"
_NEEDS_UPDATE = {"metadata": {"annotations": {"kops.k8s.io/needs-update": ""}}}
# By `needsRollingUpdate`. kOps 1.36.2 still looks for the label `master`, which no node has.
_NODES_TO_MARK = {"control-plane": "node-role.kubernetes.io/master=", "worker": "node-role.kubernetes.io/node="}
# A test may store broken files on purpose.
_FAILURES = (ApiError, FileNotFoundError, KeyError, TypeError, yaml.YAMLError)


class Channel:
    def __init__(self, api: Api, config_base: str, read: Callable[[str], bytes | None]) -> None:
        self._api, self._read, self._applier = api, read, Applier(api)
        self._location = f"{config_base}/addons/bootstrap-channel.yaml"
        self._installed_text: bytes | None = None
        # The paths of the workloads that were applied, until their controllers have made pods for them.
        self._starting: set[str] = set()
        # By add-on, "installed" or the error. Replaced as a whole, so that any thread may read it.
        self.states: dict[str, str] = {}

    def install(self) -> bool:
        """Applies what has changed. Returns whether all add-ons are installed."""
        text = self._read(self._location)
        if text is None or text == self._installed_text:
            return True
        try:
            self.states = {entry["name"]: self._outcome(entry) for entry in parse(text)["spec"]["addons"]}
        except _FAILURES as error:
            self.states = {self._location: repr(error)}
        self._installed_text = text if set(self.states.values()) <= {_INSTALLED} else None
        return self._installed_text is not None

    def has_pods(self) -> bool:
        """Until then, a cluster would look healthy only because its add-ons' pods do not exist yet."""
        self._starting = set(filter(self._lacks_pods, self._starting))
        return not self._starting

    def _lacks_pods(self, path: str) -> bool:
        with contextlib.suppress(ApiError):  # it may have been deleted
            workload = self._api.call("GET", path)
            status = workload["status"]
            is_observed = status.get("observedGeneration") == workload["metadata"]["generation"]
            return not is_observed or bool(workload["spec"].get("replicas") and not status.get("replicas"))
        return False

    def _outcome(self, entry: Json) -> str:
        try:
            self._update(entry)
            if entry.get("needsPKI"):
                self._provide_issuer(entry["name"])
        except _FAILURES as error:
            return repr(error)
        return _INSTALLED

    def _update(self, entry: Json) -> None:
        """An annotation on the namespace tells which version is installed."""
        namespace, key = f"namespaces/{entry.get('namespace', _SYSTEM_NAMESPACE)}", f"addons.k8s.io/{entry['name']}"
        recorded = json.loads(self._api.send("GET", namespace)["metadata"].get("annotations", {}).get(key, "{}"))
        version = {name: entry[name] for name in ("id", "manifestHash") if entry.get(name)}
        if recorded and all(recorded.get(name) == version.get(name) for name in ("id", "manifestHash")):
            return
        self._apply(entry)
        if recorded and entry.get("needsRollingUpdate"):
            query = urlencode({"labelSelector": _NODES_TO_MARK.get(entry["needsRollingUpdate"], "")})
            for node in self._api.send("GET", f"nodes?{query}")["items"]:
                self._api.send("PATCH", f"nodes/{node['metadata']['name']}", _NEEDS_UPDATE)
        note = json.dumps({"channel": self._location, **version, "systemGeneration": 1})
        self._api.send("PATCH", namespace, {"metadata": {"annotations": {key: note}}})

    def _apply(self, entry: Json) -> None:
        manifest = entry["manifest"]
        location = manifest if "://" in manifest else posixpath.join(posixpath.dirname(self._location), manifest)
        if (text := self._read(location)) is None:
            raise FileNotFoundError(f"{location} is not in the state store")
        objects = parse_all(text)
        try:
            self._applier.apply(objects)
        finally:  # what is pruned may be what stands in the way of the next attempt
            for rule in (entry.get("prune") or {}).get("kinds", ()):
                self._applier.prune(rule, objects)
        workloads = (item for item in objects if item["apiVersion"] == "apps/v1")
        self._starting.update(map(self._applier.path_of, workloads))

    def _provide_issuer(self, name: str) -> None:
        """A CA of the add-on's own, from which cert-manager would issue its certificates."""
        authority, secret_name = Authority.create(), f"{name}-ca"
        files = {
            "tls.crt": authority.certificate.public_bytes(PEM).decode(),
            "tls.key": key_pem(authority.key).decode(),
        }
        secret = {"metadata": {"name": secret_name}, "type": "kubernetes.io/tls", "stringData": files}
        self._api.send("POST", f"namespaces/{_SYSTEM_NAMESPACE}/secrets", secret)
        issuer = {
            "apiVersion": "cert-manager.io/v1",
            "kind": "Issuer",
            "metadata": {"name": name, "namespace": _SYSTEM_NAMESPACE},
            "spec": {"ca": {"secretName": secret_name}},
        }
        self._applier.apply([issuer])
