"""Volumes."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import ClassVar

from ..emulation import Failure, Json
from ..messages import Response, json_response
from .site import ZONES
from .table import Table
from .wire import Ask, Route, bad_request

_LONGEST_METADATA = 255


class WithMetadata(Table):
    """Servers and volumes have the same calls for it."""

    summary = ("id", "name")

    def routes(self) -> Iterator[Route]:
        yield from super().routes()
        for method in ("GET", "POST", "PUT"):
            yield self.route(method, "/{id}/metadata", "metadata", self._on_metadata)
        yield self.route("DELETE", "/{id}/metadata/{key}", "metadata", self._on_delete_key)

    def settle(self, item: Json, before: Json | None) -> None:
        for key, value in item["metadata"].items():
            if not isinstance(value, str) or not key or max(len(key), len(value)) > _LONGEST_METADATA:
                raise bad_request(
                    f"Invalid input for metadata {key}: use text of up to {_LONGEST_METADATA} characters."
                )
        if item["availability_zone"] not in ZONES:
            raise bad_request(f"The requested availability zone {item['availability_zone']} is not available")

    def _on_metadata(self, ask: Ask) -> Response:
        item, method = self.get(ask.arguments["id"]), ask.request.method
        if method != "GET":
            self.change(item, metadata=(item["metadata"] if method == "POST" else {}) | ask.part("metadata"))
        return json_response({"metadata": item["metadata"]})

    def _on_delete_key(self, ask: Ask) -> Response:
        if self.get(ask.arguments["id"])["metadata"].pop(ask.arguments["key"], None) is None:
            raise Failure(404, "NotFound", "Metadata item was not found")
        return Response(204 if self.service == "nova" else 200)


class VolumeTypes(Table):
    service, path, singular, plural = "cinder", "types", "volume_type", "volume_types"
    verbs = ("list", "get")


class Volumes(WithMetadata):
    service, path, singular, plural = "cinder", "volumes", "volume", "volumes"
    fields: ClassVar[Json] = {
        **dict.fromkeys(("name", "description", "imageRef", "snapshot_id", "source_volid")),
        "availability_zone": ZONES[0],
        "metadata": {},
        "size": 0,
        "volume_type": "__DEFAULT__",
    }
    outputs: ClassVar[Json] = {"status": "available", "attachments": [], "bootable": "false", "encrypted": False}
    required, fixed = ("size",), ("size", "availability_zone", "volume_type")
    statuses: ClassVar[Json] = {"create": 202, "update": 200, "delete": 202}

    def routes(self) -> Iterator[Route]:
        yield from super().routes()
        yield self.route("POST", "/{id}/action", "extend", self._on_extend)

    def settle(self, item: Json, before: Json | None) -> None:
        super().settle(item, before)
        if item["size"] < 1:
            raise bad_request("Invalid input for field/attribute size: it must be at least 1.")
        types = self.world["volume_types"]
        item["volume_type"] = (types.where(name=item["volume_type"]) or [types.get(item["volume_type"])])[0]["name"]

    def matches(self, item: Json, name: str, values: list[str]) -> bool:
        if name == "metadata":
            return bool(ast.literal_eval(values[0]).items() <= item["metadata"].items())
        return super().matches(item, name, values)

    def create(self, given: Json, ask: Ask) -> Json:
        item = self.add(**given, status="creating")

        def finish() -> None:
            if item["status"] == "creating":
                item["status"] = "error" if ask.quirks.fails_late else "available"

        self.world.timeline.after(ask.delay, finish)
        return item

    def _on_extend(self, ask: Ask) -> Response:
        item, size = self.get(ask.arguments["id"]), ask.part("os-extend").get("new_size", 0)
        if item["status"] != "available" and not (item["status"] == "in-use" and ask.microversion >= 42):
            raise bad_request(f"Invalid volume: Volume {item['id']} status must be available to extend.")
        if size <= item["size"]:
            raise bad_request("Invalid input received: New size for extend must be greater than current size.")
        item["size"] = size
        return Response(202)

    def delete(self, item: Json, ask: Ask) -> None:
        if item["status"] not in ("available", "error"):
            raise bad_request("Invalid volume: Volume status must be available or error, and must not be attached.")
        item["status"] = "deleting"
        self.world.timeline.after(ask.delay, lambda: self.remove(item))
