"""Containers and objects. The only conditional write is `If-None-Match: *`."""

from __future__ import annotations

import time
from dataclasses import dataclass, field, replace
from email.utils import formatdate

from ..emulation import Failure, Json, md5, names_under, page_after, timestamp
from ..messages import Response, json_response, text_response
from .swift_versions import Stored, Versions, deletion_marker
from .wire import Ask, Route, bad_request

_LONGEST_LISTING = 10000
_CONTAINER_HEADERS = ("x-container-", "x-versions-", "x-history-")
_OBJECT_HEADERS = ("x-object-meta-", "content-type", "x-delete-at")


@dataclass
class Container:
    headers: dict[str, str] = field(default_factory=dict)
    objects: dict[str, Stored] = field(default_factory=dict)
    versions: Versions = field(default_factory=Versions)
    # Writes that listings do not show yet: until when, the name, and what was there before.
    unlisted: list[tuple[float, str, Stored | None]] = field(default_factory=list)

    def put(self, name: str, data: bytes, given: dict[str, str]) -> dict[str, str]:
        """Returns the headers that Swift adds."""
        now, checksum = time.time(), md5(data).hex()
        made = {"etag": checksum, "last-modified": formatdate(now, usegmt=True), "x-timestamp": f"{now:.5f}"}
        headers = {"content-type": "application/octet-stream"} | given | made
        entry = {"name": name, "hash": checksum, "bytes": len(data), "last_modified": timestamp()[:-1]}
        self.objects[name] = Stored(data, headers, entry | {"content_type": headers["content-type"]})
        return made

    def delay_listing(self, name: str, ask: Ask) -> None:
        if ask.quirks.lag:
            self.unlisted.append((time.monotonic() + ask.quirks.lag, name, self.objects.get(name)))

    def entries(self, ask: Ask) -> dict[str, Json]:
        self.unlisted = [write for write in self.unlisted if ask.quirks.lag and write[0] > time.monotonic()]
        earlier = {name: stored for _until, name, stored in reversed(self.unlisted)}
        return {name: stored.entry for name, stored in (self.objects | earlier).items() if stored}


def _kept(ask: Ask, prefixes: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in ask.request.headers.items() if name.startswith(prefixes)}


def _not_found() -> Failure:
    return Failure(404, "NotFound", "The resource could not be found.")


def _listing(ask: Ask, entries: dict[str, Json], headers: dict[str, str]) -> Response:
    query = ask.request.query
    # A page that is shorter than the client's own limit would mean that it is the last.
    size = int(query.get("limit", 1 if ask.quirks.one_item_pages else _LONGEST_LISTING))
    if size > _LONGEST_LISTING:
        raise Failure(412, "PreconditionFailed", f"Maximum limit is {_LONGEST_LISTING}")
    everything = names_under(entries, query.get("prefix", ""), query.get("delimiter", ""))
    names, _more = page_after(everything, query.get("marker", ""), size)
    if ask.request.method == "HEAD":
        reply = Response(204)
    elif query.get("format") == "json" or "json" in ask.request.headers.get("accept", ""):
        reply = json_response([entries.get(name, {"subdir": name}) for name in names])
    else:
        reply = text_response("".join(f"{name}\n" for name in names), 200 if names else 204)
    return Response(reply.status, reply.body, reply.headers | headers)


class Swift:
    def __init__(self) -> None:
        self.containers: dict[str, Container] = {}
        ways = {
            ("account", ""): {"GET HEAD": self._list_containers},
            ("containers", "{container}"): {
                "GET HEAD": self._list,
                "PUT POST": self._put_container,
                "DELETE": self._delete_container,
            },
            ("objects", "{container}/{name*}"): {"GET HEAD": self._get, "PUT": self._put, "DELETE": self._delete},
        }
        self.routes = [
            Route("swift", method, path, f"{kind}.{method.lower()}", answer)
            for (kind, path), answers in ways.items()
            for methods, answer in answers.items()
            for method in methods.split()
        ]

    def _container(self, ask: Ask) -> Container:
        if ask.arguments["container"] not in self.containers:
            raise _not_found()
        return self.containers[ask.arguments["container"]]

    def _list_containers(self, ask: Ask) -> Response:
        entries = {name: {"name": name, "count": len(each.objects)} for name, each in self.containers.items()}
        return _listing(ask, entries, {"x-account-container-count": str(len(entries))})

    def _put_container(self, ask: Ask) -> Response:
        status = 204 if ask.request.method == "POST" else 202 if ask.arguments["container"] in self.containers else 201
        if status == 201:
            self.containers[ask.arguments["container"]] = Container()
        container = self._container(ask)
        headers = container.headers | _kept(ask, _CONTAINER_HEADERS)
        container.headers = {name: value for name, value in headers.items() if value}
        return Response(status)

    def _delete_container(self, ask: Ask) -> Response:
        if self._container(ask).objects:
            raise Failure(409, "Conflict", "There was a conflict when trying to complete your request.")
        del self.containers[ask.arguments["container"]]
        return Response(204)

    def _list(self, ask: Ask) -> Response:
        container = self._container(ask)
        if "versions" in ask.request.query:
            return container.versions.listing(ask, container.objects)
        entries = container.entries(ask)
        return _listing(ask, entries, container.headers | {"x-container-object-count": str(len(entries))})

    def _current(self, ask: Ask) -> Stored | None:
        """An expired object is gone for reads and writes, but is listed until it is cleared away."""
        stored = self._container(ask).objects.get(ask.arguments["name"])
        return stored if stored and float(stored.headers.get("x-delete-at", "inf")) > time.time() else None

    def _get(self, ask: Ask) -> Response:
        version = ask.request.query.get("version-id")
        stored = self._container(ask).versions.get(ask.arguments["name"], version) if version else self._current(ask)
        if not stored:
            raise _not_found()
        conditions, fitting = ask.request.headers, ("*", stored.entry["hash"])
        if conditions.get("if-match", "*").strip('"') not in fitting:
            return Response(412)
        if conditions.get("if-none-match", "").strip('"') in fitting:
            return Response(304)
        return Response(200, stored.data, stored.headers)

    def _put(self, ask: Ask) -> Response:
        sent, data, name = ask.request.headers, ask.request.body, ask.arguments["name"]
        if sent.get("if-none-match", "*") != "*":
            raise bad_request("If-None-Match only supports *")
        if self._current(ask) and "if-none-match" in sent:
            return Response(412)
        if sent.get("etag", checksum := md5(data).hex()).strip('"') != checksum:
            return Response(422)
        headers = _kept(ask, _OBJECT_HEADERS)
        if "x-delete-after" in sent:
            headers["x-delete-at"] = str(int(time.time()) + int(sent["x-delete-after"]))
        self._container(ask).delay_listing(name, ask)
        self._retire(ask, deleted=False)
        return Response(201, headers=self._container(ask).put(name, data, headers))

    def _delete(self, ask: Ask) -> Response:
        self._container(ask).delay_listing(ask.arguments["name"], ask)
        if ask.arguments["name"] not in self._container(ask).objects:
            raise _not_found()
        self._retire(ask, deleted=True)
        del self._container(ask).objects[ask.arguments["name"]]
        return Response(204)

    def _retire(self, ask: Ask, deleted: bool) -> None:
        """Keeps what a write replaces, if the container has X-Versions-Enabled or X-History-Location."""
        container, name = self._container(ask), ask.arguments["name"]
        ended = [*filter(None, [container.objects.get(name)]), *[deletion_marker(name)] * deleted]
        for stored in ended:
            if archive := self.containers.get(container.headers.get("x-history-location", "")):
                copy = f"{len(name):03x}{name}/{stored.headers['x-timestamp']}"
                archive.objects[copy] = replace(stored, entry=stored.entry | {"name": copy})
            elif container.headers.get("x-versions-enabled", "").lower() == "true":
                container.versions.kept.append(stored)
