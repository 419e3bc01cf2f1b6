"""The REST conventions that OpenStack's services share: wrapped bodies, paging, and creating exactly once."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qsl, quote, urlsplit

from .._common.concurrency import TimedOut, wait_until
from .._common.data import Json
from .._common.errors import CloudError
from .._common.retries import persevere, unless_missing
from .._sessions.openstack import OpenStackSession, may_have_happened

# The oldest version that names a server's flavor. kOps asks for it too.
_NOVA = {"X-OpenStack-Nova-API-Version": "2.47", "OpenStack-API-Version": "compute 2.47"}
# After these the service may still be at work on the request, behind a proxy that has given up.
_UNANSWERED = (0, 502, 504)
_STRAGGLER_PATIENCE = 15
# Nova cuts the list of server groups off here, and gives no link to the rest.
_MOST_SERVER_GROUPS = 1000


@dataclass(frozen=True)
class Collection:
    service: str
    path: str
    # The key that one item is wrapped in, if any.
    one: str | None
    # Whether the plain list has only names and IDs.
    detailed: bool = False
    # Whether an administrator's list spans all projects unless it is told one.
    scoped: bool = False

    @property
    def many(self) -> str:
        return self.path.rpartition("/")[2].removeprefix("os-").replace("-", "_")

    def of(self, parent: str) -> Collection:
        return replace(self, path=self.path.format(parent))


NETWORKS = Collection("network", "networks", "network", scoped=True)
SUBNETS = Collection("network", "subnets", "subnet", scoped=True)
ROUTERS = Collection("network", "routers", "router", scoped=True)
PORTS = Collection("network", "ports", "port", scoped=True)
FLOATING_IPS = Collection("network", "floatingips", "floatingip", scoped=True)
SECURITY_GROUPS = Collection("network", "security-groups", "security_group", scoped=True)
RULES = Collection("network", "security-group-rules", "security_group_rule", scoped=True)
SERVERS = Collection("compute", "servers", "server", detailed=True)
SERVER_GROUPS = Collection("compute", "os-server-groups", "server_group")
KEY_PAIRS = Collection("compute", "os-keypairs", "keypair")
FLAVORS = Collection("compute", "flavors", "flavor", detailed=True)
IMAGES = Collection("image", "images", None)
VOLUMES = Collection("block-storage", "volumes", "volume", detailed=True)
BALANCERS = Collection("load-balancer", "lbaas/loadbalancers", "loadbalancer", scoped=True)
LISTENERS = Collection("load-balancer", "lbaas/listeners", "listener", scoped=True)
POOLS = Collection("load-balancer", "lbaas/pools", "pool", scoped=True)
MEMBERS = Collection("load-balancer", "lbaas/pools/{}/members", "member")
MONITORS = Collection("load-balancer", "lbaas/healthmonitors", "healthmonitor", scoped=True)
ZONES = Collection("dns", "zones", None)
RECORDS = Collection("dns", "zones/{}/recordsets", None)


def _next_page(page: Json, many: str) -> Json | None:
    """Only the query of the link counts, as its host is often wrong behind a proxy."""
    links = [link["href"] for link in page.get(f"{many}_links") or () if link["rel"] == "next"]
    link = links[0] if links else page.get("next") or (page.get("links") or {}).get("next")
    return dict(parse_qsl(urlsplit(link).query)) if link and page[many] else None


class Api:
    def __init__(self, session: OpenStackSession) -> None:
        self.session = session

    def call(self, method: str, service: str, path: str, body: Json | None = None, query: Json | None = None) -> Json:
        headers = {"Accept": "application/json", **(_NOVA if service == "compute" else {})}
        reply = self.session.request(method, service, path, query, json=body, headers=headers)
        return (reply.json() or {}) if reply.content and method != "DELETE" else {}

    def search(self, collection: Collection, **query: Any) -> list[Json]:
        """Among all that the project can see, which includes what others share with it."""
        path, items = collection.path + "/detail" * collection.detailed, []
        paging: Json | None = {}
        while paging is not None:
            page = self.call("GET", collection.service, path, query=query | paging)
            items += page[collection.many]
            is_cut = collection is SERVER_GROUPS and len(page[collection.many]) == _MOST_SERVER_GROUPS
            paging = {"offset": len(items)} if is_cut else _next_page(page, collection.many)
        return [item["keypair"] for item in items] if collection is KEY_PAIRS else items

    def listed(self, collection: Collection, **query: Any) -> list[Json]:
        """The project's own."""
        return self.search(
            collection, **query, **({"project_id": self.session.project_id} if collection.scoped else {})
        )

    def _item(self, method: str, collection: Collection, identity: str = "", body: Json | None = None) -> Json:
        path = f"{collection.path}/{quote(identity, safe='')}" if identity else collection.path
        reply = self.call(method, collection.service, path, body)
        return dict(reply.get(collection.one, reply)) if collection.one else reply

    def get(self, collection: Collection, identity: str) -> Json | None:
        return unless_missing(lambda: self._item("GET", collection, identity))

    def create(
        self, collection: Collection, body: Json, find: Callable[[], Json | None] | None = None, **beside: Any
    ) -> Json:
        """No service takes a request ID, so after an unclear failure `find` looks before the request is repeated.

        It is not needed for what the service refuses to make twice.
        """

        def attempt() -> Json:
            try:
                return self._item("POST", collection, body={collection.one: body, **beside} if collection.one else body)
            except CloudError as error:
                if find and may_have_happened(error):
                    with suppress(TimedOut):
                        patience = _STRAGGLER_PATIENCE if error.status in _UNANSWERED else 0
                        return wait_until(find, "the outcome of a request that got no reply", patience)
                raise

        return persevere(attempt, may_have_happened, 30)

    def update(self, collection: Collection, identity: str, body: Json) -> Json:
        return self._item("PUT", collection, identity, {collection.one: body} if collection.one else body)

    def delete(self, collection: Collection, identity: str, **query: Any) -> None:
        path = f"{collection.path}/{quote(identity, safe='')}"
        unless_missing(lambda: self.call("DELETE", collection.service, path, query=query))


def is_conflict(error: CloudError) -> bool:
    return error.status == 409
