"""What servers are made from: flavors, images, key pairs and server groups."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from typing import ClassVar
from urllib.parse import urlsplit

from ..emulation import Json, md5
from ..messages import Response, json_response
from .table import Table, conflict
from .wire import Ask, Route, bad_request

_POLICIES = ("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")
_WITH_ONE_POLICY, _WITH_DOTS_IN_KEY_NAMES = 64, 92


class Images(Table):
    service, path, singular, plural = "glance", "images", "image", "images"
    outputs: ClassVar[Json] = {
        "created_at": "2026-01-01T00:00:00Z",
        "disk_format": "qcow2",
        "min_disk": 10,
        "min_ram": 0,
        "status": "active",
        "tags": [],
        "visibility": "public",
    }
    verbs, is_wrapped, page_size = ("list", "get"), False, 25

    def next_page(self, url: str | None) -> Json:
        return {"next": f"/v2/images?{urlsplit(url).query}"} if url else {}


class Flavors(Table):
    service, path, singular, plural = "nova", "flavors", "flavor", "flavors"
    outputs: ClassVar[Json] = {"disk": 40, "swap": 0, "extra_specs": {}, "os-flavor-access:is_public": True}
    verbs, summary = ("list", "get"), ("id", "name")

    def routes(self) -> Iterator[Route]:
        yield from super().routes()
        yield self.route("GET", "/{id}/os-extra_specs", "get", lambda _ask: json_response({"extra_specs": {}}))

    def matches(self, item: Json, name: str, values: list[str]) -> bool:
        """Nova cannot look for a flavor by name."""
        return True


class KeyPairs(Table):
    service, path, singular, plural = "nova", "os-keypairs", "keypair", "keypairs"
    fields: ClassVar[Json] = {"name": "", "public_key": "", "type": "ssh"}
    required = ("name", "public_key")
    verbs = ("list", "get", "create", "delete")

    def create(self, given: Json, ask: Ask) -> Json:
        name, more = given["name"], ".@" if ask.microversion >= _WITH_DOTS_IN_KEY_NAMES else ""
        if not re.fullmatch(f"[-_ a-zA-Z0-9{more}]+", name):
            raise bad_request("Keypair data is invalid: Keypair name contains unsafe characters")
        if name in self.items:
            raise conflict("KeyPairExists", f"Key pair '{name}' already exists.")
        try:
            key = base64.b64decode(given["public_key"].split()[1], validate=True)
        except (IndexError, ValueError):
            raise bad_request("Keypair data is invalid: failed to generate fingerprint") from None
        return self.add(**given, id=name, fingerprint=md5(key).hex(":"))

    def shown(self, item: Json, ask: Ask) -> Json:
        return {name: item[name] for name in (*self.fields, "fingerprint")}

    def on_list(self, ask: Ask) -> Response:
        return json_response({"keypairs": [{"keypair": self.shown(item, ask)} for item in self.where()]})


class ServerGroups(Table):
    service, path, singular, plural = "nova", "os-server-groups", "server_group", "server_groups"
    fields: ClassVar[Json] = {"name": "", "policy": "", "policies": [], "rules": {}}
    required = ("name",)
    verbs = ("list", "get", "create", "delete")
    statuses: ClassVar[Json] = {"create": 200, "delete": 204}

    def create(self, given: Json, ask: Ask) -> Json:
        is_recent = ask.microversion >= _WITH_ONE_POLICY
        policies = [given.get("policy")] if is_recent else given.get("policies", [])
        if ("policies" if is_recent else "policy") in given or len(policies) != 1 or policies[0] not in _POLICIES:
            raise bad_request(f"Invalid input for server_group: give one of {_POLICIES} as this microversion asks.")
        if policies[0].startswith("soft") and ask.microversion < 15:
            raise bad_request("Invalid input for server_group: soft policies need microversion 2.15.")
        return self.add(**given | {"policy": policies[0], "policies": policies})

    def shown(self, item: Json, ask: Ask) -> Json:
        hidden = ("policies",) if ask.microversion >= _WITH_ONE_POLICY else ("policy", "rules")
        members = [server["id"] for server in self.world["servers"].where(group=item["id"])]
        return {name: value for name, value in item.items() if name not in hidden} | {"members": members}

    def on_list(self, ask: Ask) -> Response:
        """This list has an offset, and neither markers nor filters."""
        start, limit = (int(ask.request.query.get(name, 0)) for name in ("offset", "limit"))
        items = self.where()[start : start + (limit or self.page_size)]
        return json_response({self.plural: [self.shown(item, ask) for item in items]})
