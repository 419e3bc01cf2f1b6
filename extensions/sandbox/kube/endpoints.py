"""The addresses behind the Service `kubernetes`, which real API servers take from their leases in etcd.

etcd-manager restores those leases without their time to live, so they stay until somebody deletes them
(kubernetes/kubernetes issue 86812).
"""

from __future__ import annotations

from collections.abc import Iterable

from .api import Api
from .boot import Json

_PATH = "namespaces/default/endpoints/kubernetes"
_LEASES = "/registry/masterleases/"


def deletes_leases(pod: Json) -> bool:
    """Only on its host's network does a pod reach etcd."""
    container = pod["spec"]["containers"][0]
    words = container.get("command", [""]) + container.get("args", [])
    is_the_command = words[0].endswith("etcdctl") and {"del", "--prefix", _LEASES} <= set(words)
    return bool(is_the_command and pod["spec"].get("hostNetwork"))


class Endpoints:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._restored: set[str] = set()

    def keep_restored(self) -> None:
        subsets = self._api.send("GET", _PATH).get("subsets", ())
        self._restored = {address["ip"] for subset in subsets for address in subset.get("addresses", ())}

    def drop_restored(self) -> None:
        self._restored = set()

    def publish(self, running: Iterable[str]) -> None:
        """A server that runs renews its lease, which then ends with it."""
        live = set(filter(None, running))
        self._restored -= live
        addresses = [{"ip": address} for address in sorted(live | self._restored)]
        subsets = [{"addresses": addresses, "ports": [{"name": "https", "port": 443}]}] if addresses else []
        item = {"apiVersion": "v1", "kind": "Endpoints", "metadata": {"name": "kubernetes"}, "subsets": subsets}
        self._api.apply(f"/api/v1/{_PATH}", item)
