"""Servers, server groups and key pairs.

A server cannot be changed, and Nova shows its user data only to administrators. kOps marks it with the generations of
the specs that it was made from, and replaces it after any edit. Here it also bears a digest of its blueprint. While
that fits, the generations move on; once it does not, they are spoilt. Either tool then rolls just what has changed.
"""

from __future__ import annotations

import base64
import re
import secrets
from collections.abc import Collection, Iterable

from ..._common.concurrency import wait_until
from ..._common.data import Json, dig
from ..._common.errors import CloudError, KopsError
from ..._common.retries import persevere, unless_missing
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource
from ..._sessions.openstack import may_have_happened
from .. import api, names
from .base import RestKind

BLUEPRINT_KEY = "kopsible_blueprint"
OUTDATED = "outdated"
_BOOT_PATIENCE = 900


def is_leaving(server: Json) -> bool:
    return server["status"] in ("DELETED", "SOFT_DELETED") or server.get("OS-EXT-STS:task_state") == "deleting"


def remove_server(client: api.Api, server_id: str) -> None:
    """Returns once its port is free for the next one."""
    client.delete(api.SERVERS, server_id)
    wait_until(
        lambda: dig(client.get(api.SERVERS, server_id), "status", "DELETED") in ("DELETED", "SOFT_DELETED"),
        f"server {server_id} to be deleted",
        600,
    )


class KeyPairs(RestKind):
    name = "key-pair"
    kops_names = ("SSHKey",)
    collection = api.KEY_PAIRS
    immutable = ("fingerprint",)

    def owns(self, item: Json) -> bool:
        stem = re.escape(names.key_pair_name(f"kubernetes.{self.cluster.name}-"))
        return bool(re.fullmatch(rf"{stem}[0-9a-f]{{2}}(_[0-9a-f]{{2}}){{15}}", item["name"]))

    def outputs_of(self, item: Json) -> Json:
        return {"id": item["name"]}

    def body(self, resource: Resource) -> Json:
        return {"name": resource.name, **resource.settings}


class ServerGroups(RestKind):
    name = "server-group"
    collection = api.SERVER_GROUPS
    immutable = ("policies",)

    def items(self) -> Iterable[Json]:
        groups, project = super().items(), self.project
        own = {names.server_group_name(spec, group) for spec in project.specs() for group in spec.groups}
        servers = {server["id"] for server in project.servers()}
        prefix = f"{self.cluster.name}-"
        return [
            group
            for group in groups
            if group["name"] in own or (group["name"].startswith(prefix) and servers.intersection(group["members"]))
        ]


class Servers(RestKind):
    name = "server"
    kops_names = ("Instance",)
    collection = api.SERVERS
    uses = ("port", "server-group", "key-pair", "volume")
    in_place = ("state", "generation")
    lingers = True

    def items(self) -> Iterable[Json]:
        return self.project.servers()

    def found(self, item: Json) -> Found:
        place, metadata = names.place_of(item), item["metadata"]
        owned = place not in self.project.spare_places()
        return Found(place, metadata, {"id": item["id"], "item": item}, owned, metadata.get(names.GROUP_KEY))

    def initial(self, resource: Resource) -> Json:
        return {name: resource.fields[name] for name in ("flavor", "image", "zone")}

    def compare(self, resource: Resource, found: Found) -> list[Difference]:
        server, wanted = found.outputs["item"], resource.fields
        # One that failed after it had run may hold workloads, so it is left to a rolling update.
        if is_leaving(server) or (server["status"] == "ERROR" and not server.get("OS-SRV-USG:launched_at")):
            return [Difference(("state",), "deleting" if is_leaving(server) else "failed", "replaced")]
        marks = {key: found.fields.get(key) for key in wanted["generation"]}
        if blueprint := found.fields.get(BLUEPRINT_KEY):
            fits = blueprint == wanted["blueprint"] and resource.settings["port_fits"]
        else:
            fits = marks == wanted["generation"]
        if fits:
            return [Difference(("generation",), marks, wanted["generation"])] * (marks != wanted["generation"])
        if marks[names.GROUP_GENERATION] == OUTDATED:
            return []
        flavor = dig(server, "flavor.original_name", wanted["flavor"])
        resized = [Difference(("flavor",), flavor, wanted["flavor"])] * (flavor != wanted["flavor"])
        return [Difference(("needs_update",), False, True), *resized]

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> Json | None:
        if "state" in changed:
            remove_server(self.api, found.outputs["id"])
            return self.create(resource)
        marks = resource.fields["generation"] if "generation" in changed else {names.GROUP_GENERATION: OUTDATED}
        path = f"servers/{found.outputs['id']}/metadata"

        def mark() -> None:
            unless_missing(lambda: self.api.call("POST", "compute", path, {"metadata": marks}))

        # Nova refuses while the server is being built or moved.
        persevere(mark, lambda error: api.is_conflict(error) or may_have_happened(error))
        return None

    def create(self, resource: Resource) -> Json:
        settings, fields = resource.settings, resource.fields
        body = settings["body"] | {
            "name": f"{names.dashed(resource.group or '')}-{secrets.token_hex(3)}",
            "networks": [{"port": settings["port"]}],
            "metadata": settings["body"]["metadata"] | fields["generation"] | {BLUEPRINT_KEY: fields["blueprint"]},
        }
        if settings["user_data"]:
            body["user_data"] = base64.b64encode(settings["user_data"].encode()).decode()
        hints = {"os:scheduler_hints": {"group": settings["server_group"]}}

        def is_port_freed(error: CloudError) -> bool:
            """Nova may leave a deleted server's ID on its port."""
            port = self.api.get(api.PORTS, settings["port"]) if api.is_conflict(error) else None
            if port and port["device_id"] and not self.api.get(api.SERVERS, port["device_id"]):
                self.api.update(api.PORTS, port["id"], {"device_id": ""})
            return port is not None

        server_id = persevere(lambda: self._post(body, hints), is_port_freed, 30)["id"]
        wait_until(lambda: self._is_active(server_id), f"server {body['name']} to start", _BOOT_PATIENCE)
        return {"id": server_id}

    def _post(self, body: Json, hints: Json) -> Json:
        try:
            return self.post(self.collection, body, **hints)
        except CloudError as error:
            # Nova's complaint about a value quotes it.
            message = str(error).replace(body.get("user_data", "\0"), "(user data)")
            raise CloudError(message, error.code, error.status) from None

    def _is_active(self, server_id: str) -> bool:
        server = self.api.get(self.collection, server_id)
        if dig(server, "status") == "ERROR":
            raise KopsError(f"Nova could not start it: {dig(server, 'fault.message')} The next run tries again.")
        return bool(dig(server, "status") == "ACTIVE")
