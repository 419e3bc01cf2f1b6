"""Servers, server groups and key pairs.

Nova shows a server's user data only to administrators. kOps marks it with the generations of the specs that it was made
from, and replaces it after any edit. Here it also bears a digest of its blueprint. While that fits, the generations
move on; once it does not, they are spoilt. Either tool then rolls just what has changed.
"""

from __future__ import annotations

import base64
import re
import secrets
from collections.abc import Collection, Iterable, Mapping
from urllib.parse import quote

from ..._common.concurrency import wait_until
from ..._common.data import Json, dig, without_none
from ..._common.errors import CloudError, KopsError
from ..._common.retries import persevere, unless_missing
from ..._plan.diff import Difference
from ..._plan.resource import Found, Resource
from ..._sessions.openstack import may_have_happened
from .. import api, names
from .base import RestKind
from .slow import FAILED, LEAVING, MAKING, PATIENCE, SlowKind

BLUEPRINT_KEY = "kopsible_blueprint"
OUTDATED = "outdated"
# In these, Nova refuses to change a server's metadata until somebody steps in.
_FROZEN = ("ERROR", "RESCUE", "SHELVED", "SHELVED_OFFLOADED", "VERIFY_RESIZE")


def is_leaving(server: Json) -> bool:
    is_ending = server.get("OS-EXT-STS:task_state") in ("deleting", "soft-deleting")
    return is_ending or server["status"] in ("DELETED", "SOFT_DELETED")


def is_frozen(server: Json) -> bool:
    return server["status"] in _FROZEN or bool(server.get("locked"))


def marks_of(resource: Resource) -> dict[str, str]:
    """What a server bears that fits the resource."""
    fields = resource.fields
    return {**fields["generation"], BLUEPRINT_KEY: fields["blueprint"], **resource.settings["boot_marks"]}


def change_metadata(client: api.Api, server_id: str, changes: Mapping[str, str | None]) -> None:
    """None removes a key. Removals come first, so that the marks among the changes vouch for all of them."""
    for key in (key for key, value in changes.items() if value is None):
        _call_below(client, "DELETE", server_id, f"metadata/{quote(key, safe='')}")
    _call_below(client, "POST", server_id, "metadata", {"metadata": without_none(changes)})


def await_server_gone(client: api.Api, server_id: str) -> None:
    """Returns once its port and its volumes are free for the next one."""

    def is_gone() -> bool:
        server = client.get(api.SERVERS, server_id)
        if server is None or server["status"] == "DELETED":
            return True
        if server["status"] == "SOFT_DELETED" and not server.get("OS-EXT-STS:task_state"):
            # A cloud that lets users undo a delete holds on to both for hours.
            _call_below(client, "POST", server_id, "action", {"forceDelete": None})
        if server["status"] == "ERROR" and not is_leaving(server):
            cause = dig(server, "fault.message")
            raise KopsError(f"Nova could not delete server {server_id}: {cause} Run the task again.")
        return False

    wait_until(is_gone, f"server {server_id} to be deleted", PATIENCE)


def _call_below(client: api.Api, method: str, server_id: str, path: str, body: Json | None = None) -> None:
    """For requests that are safe to repeat. Nova refuses them while the server is busy, as when it is moved."""
    persevere(
        lambda: unless_missing(lambda: client.call(method, "compute", f"servers/{server_id}/{path}", body)),
        lambda error: api.is_conflict(error) or may_have_happened(error),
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


class Servers(SlowKind):
    name = "server"
    kops_names = ("Instance",)
    collection = api.SERVERS
    uses = ("port", "server-group", "key-pair", "volume")
    in_place = ("state", "generation")

    def items(self) -> Iterable[Json]:
        return self.project.servers()

    def found(self, item: Json) -> Found:
        place, metadata = names.place_of(item), item["metadata"]
        owned = place not in self.project.spare_places()
        return Found(place, metadata, {"id": item["id"], "item": item}, owned, metadata.get(names.GROUP_KEY))

    def instance_count(self, found: Found) -> int:
        return 1

    def initial(self, resource: Resource) -> Json:
        return {name: resource.fields[name] for name in ("flavor", "image", "zone")}

    def state(self, item: Json) -> str | None:
        if is_leaving(item):
            return LEAVING
        # One that failed after it had run may hold workloads, so it is left to a rolling update.
        has_run = item.get("OS-SRV-USG:launched_at")
        return {"BUILD": MAKING, "ERROR": None if has_run else FAILED}.get(item["status"])

    def drift(self, resource: Resource, found: Found) -> list[Difference]:
        server, wanted = found.outputs["item"], resource.fields
        if is_frozen(server):
            return []  # it keeps its generations, so any edit of the spec outdates it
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

    def amend(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        marks = resource.fields["generation"] if "generation" in changed else {names.GROUP_GENERATION: OUTDATED}
        change_metadata(self.api, found.outputs["id"], marks)

    def await_gone(self, outputs: Json) -> None:
        await_server_gone(self.api, outputs["id"])

    def create(self, resource: Resource) -> Json:
        settings = resource.settings
        body = settings["body"] | {
            "name": f"{names.dashed(resource.group or '')}-{secrets.token_hex(3)}",
            "networks": [{"port": settings["port"]}],
            "metadata": settings["body"]["metadata"] | settings["home"] | marks_of(resource),
        }
        if settings["user_data"]:
            body["user_data"] = base64.b64encode(settings["user_data"].encode()).decode()
        hints = {"os:scheduler_hints": {"group": settings["server_group"]}}

        def is_port_freed(error: CloudError) -> bool:
            port = self.api.get(api.PORTS, settings["port"]) if api.is_conflict(error) else None
            if port and port["device_id"]:
                holder = self.api.get(api.SERVERS, port["device_id"])
                if holder is None:  # Nova may leave a deleted server's ID on its port
                    self.api.update(api.PORTS, port["id"], {"device_id": ""})
                elif is_leaving(holder):
                    self.await_gone(holder)
            return port is not None

        outputs = {"id": persevere(lambda: self._post(body, hints), is_port_freed, 30)["id"]}
        server = self.settled(outputs)
        if server is None or server["status"] == "ERROR":
            cause = dig(server, "fault.message", "it was deleted.")
            raise KopsError(f"Nova could not start it: {cause} The next run tries again.")
        return outputs

    def _post(self, body: Json, hints: Json) -> Json:
        try:
            return self.post(self.collection, body, **hints)
        except CloudError as error:
            # Nova's complaint about a value quotes it.
            message = str(error).replace(body.get("user_data", "\0"), "(user data)")
            raise CloudError(message, error.code, error.status) from None
