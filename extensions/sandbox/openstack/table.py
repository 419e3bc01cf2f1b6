"""One table of resources behind a REST collection. Each kind of resource states how it differs."""

from __future__ import annotations

import copy
import uuid
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar
from urllib.parse import urlencode

from ..emulation import Failure, Json, Timeline, page_after, timestamp
from ..messages import Response, json_response
from . import site
from .wire import Ask, Route, bad_request

_PAGING = ("limit", "marker", "fields", "sort_key", "sort_dir", "sort", "page_reverse")
_TAG_FILTERS = ("tags", "tags-any", "not-tags", "not-tags-any")
_LONGEST_TEXT = 255


class World:
    def __init__(self) -> None:
        self.timeline = Timeline()
        self.tables: dict[str, Table] = {}

    def __getitem__(self, plural: str) -> Table:
        return self.tables[plural]


def conflict(code: str, message: str) -> Failure:
    return Failure(409, code, message)


def _has_tags(item: Json, test: str, values: list[str]) -> bool:
    wanted, present = set(",".join(values).split(",")), set(item.get("tags", ()))
    return bool(wanted & present if test.endswith("any") else wanted <= present) != test.startswith("not")


class Table:
    service: ClassVar[str]
    path: ClassVar[str]
    singular: ClassVar[str]
    plural: ClassVar[str]
    # What a client may set, with the defaults, and what only the service sets.
    fields: ClassVar[Json] = {}
    outputs: ClassVar[Json] = {}
    required: ClassVar[tuple[str, ...]] = ()
    fixed: ClassVar[tuple[str, ...]] = ()
    # The table that each field names an ID in.
    references: ClassVar[Mapping[str, str]] = {}
    verbs: ClassVar[tuple[str, ...]] = ("list", "get", "create", "update", "delete")
    statuses: ClassVar[Mapping[str, int]] = {"create": 201, "update": 200, "delete": 204}
    page_size = 1000
    # Whether a body holds the resource under its name.
    is_wrapped = True
    # If set, a plain list has only these fields, and the rest is under /detail.
    summary: ClassVar[tuple[str, ...]] = ()
    # Else a filter that the service does not know is ignored.
    checks_filters = False

    def __init__(self, world: World) -> None:
        self.world = world
        self.items: dict[str, Json] = {}

    def route(self, method: str, below: str, verb: str, answer: Any) -> Route:
        return Route(self.service, method, self.path + below, f"{self.plural}.{verb}", answer)

    def routes(self) -> Iterator[Route]:
        if self.summary:
            yield self.route("GET", "/detail", "list", self.on_list)
        ways = {"list": "GET ", "create": "POST ", "get": "GET /{id}", "update": "PUT /{id}", "delete": "DELETE /{id}"}
        for verb in self.verbs:
            method, _space, below = ways[verb].partition(" ")
            yield self.route(method, below, verb, getattr(self, f"on_{verb}"))

    # The table, as other tables see it.

    def get(self, key: str) -> Json:
        if key not in self.items:
            name = self.singular.title().replace("_", "")
            raise Failure(404, f"{name}NotFound", f"{name} {key} could not be found.")
        return self.items[key]

    def where(self, **wanted: Any) -> list[Json]:
        return [item for item in self.items.values() if all(item[name] == wanted[name] for name in wanted)]

    def add(self, **given: Any) -> Json:
        made = {"id": str(uuid.uuid4()), "project_id": site.PROJECT_ID, "created_at": timestamp("%Y-%m-%dT%H:%M:%S")}
        item = copy.deepcopy(self.fields | made | self.outputs) | given
        item["updated_at"] = item["created_at"]
        self._check_references(item)
        self.settle(item, None)
        self.items[item["id"]] = item
        self.added(item)
        return item

    def change(self, item: Json, **changes: Any) -> None:
        self._check_references(changed := item | changes)
        self.settle(changed, item)
        item.update(changed)

    def remove(self, item: Json) -> None:
        self.items.pop(item["id"], None)

    def _check_references(self, item: Json) -> None:
        for name, table in self.references.items():
            for key in filter(None, item[name] if isinstance(item[name], list) else [item[name]]):
                self.world[table].get(key)

    def others(self, item: Json, *alike: str) -> list[Json]:
        return [each for each in self.where(**{name: item[name] for name in alike}) if each["id"] != item["id"]]

    # What a kind of resource may add.

    def settle(self, item: Json, before: Json | None) -> None:
        """Refuse a new or changed resource, or fill in what follows from it."""

    def added(self, item: Json) -> None:
        """Make what comes with it."""

    def shown(self, item: Json, ask: Ask) -> Json:
        return item

    def matches(self, item: Json, name: str, values: list[str]) -> bool:
        if name in _TAG_FILTERS:
            return _has_tags(item, name, values)
        if isinstance(value := item.get(name), bool):
            return str(value).lower() in map(str.lower, values)
        return name not in item or not {*map(str, value if isinstance(value, list) else [value])}.isdisjoint(values)

    def create(self, given: Json, ask: Ask) -> Json:
        return self.add(**given)

    def update(self, item: Json, given: Json, ask: Ask) -> None:
        self.change(item, **given)

    def delete(self, item: Json, ask: Ask) -> None:
        self.remove(item)

    def next_page(self, url: str | None) -> Json:
        return {f"{self.plural}_links": [{"rel": "next", "href": url}]} if url else {}

    # The requests.

    def accepted(self, given: Json, is_new: bool = True) -> Json:
        for name, value in given.items():
            if name not in self.fields and name not in ("project_id", "tenant_id"):
                raise bad_request(f"Unrecognized attribute(s) '{name}'")
            if name in self.fixed and not is_new:
                raise bad_request(f"Cannot update read-only attribute {name}")
            default = self.fields.get(name)
            if None not in (value, default) and type(value) is not type(default):
                raise bad_request(f"Invalid input for {name}. Reason: {value!r} is not a {type(default).__name__}.")
            if name in ("name", "description") and len(value or "") > _LONGEST_TEXT:
                raise bad_request(f"Invalid input for {name}. Reason: it exceeds maximum length of {_LONGEST_TEXT}.")
        for name in self.required if is_new else ():
            if given.get(name) is None:
                raise bad_request(f"Failed to parse request. Required attribute '{name}' not specified")
        cleared = {name: copy.copy(self.fields.get(name)) for name, value in given.items() if value is None}
        return given | cleared

    def reply(self, item: Json, ask: Ask, status: int = 200) -> Response:
        shown = self.shown(item, ask)
        return json_response({self.singular: shown} if self.is_wrapped else shown, status)

    def _given(self, ask: Ask) -> Json:
        return ask.part(self.singular) if self.is_wrapped else ask.body

    def on_get(self, ask: Ask) -> Response:
        return self.reply(self.get(ask.arguments["id"]), ask)

    def on_create(self, ask: Ask) -> Response:
        item = self.create(self.accepted(self._given(ask)) | ask.arguments, ask)
        return self.reply(item, ask, self.statuses["create"])

    def on_update(self, ask: Ask) -> Response:
        self.update(item := self.get(ask.arguments["id"]), self.accepted(self._given(ask), is_new=False), ask)
        return self.reply(item, ask, self.statuses["update"])

    def on_delete(self, ask: Ask) -> Response:
        self.delete(self.get(ask.arguments["id"]), ask)
        return Response(self.statuses["delete"])

    def _filtered(self, ask: Ask) -> dict[str, Json]:
        filters = {name: values for name, values in ask.parameters.items() if name not in _PAGING}
        known = {*self.fields, *self.outputs, *_TAG_FILTERS, "id", "project_id", "tenant_id"}
        if self.checks_filters and (unknown := sorted(filters.keys() - known)):
            raise bad_request(f"{unknown} is invalid attribute for filtering")
        return {
            item["id"]: item
            for item in self.where(**ask.arguments)
            if all(self.matches(item, name, values) for name, values in filters.items())
        }

    def on_list(self, ask: Ask) -> Response:
        self._check_references(dict.fromkeys(self.references) | ask.arguments)
        request, found = ask.request, self._filtered(ask)
        if marker := request.query.get("marker", ""):
            self.get(marker)
        size = 1 if ask.quirks.one_item_pages else int(request.query.get("limit", 0)) or self.page_size
        keys, more = page_after(found, marker, size)
        items = [self.shown(found[key], ask) for key in keys]
        if names := ask.parameters.get("fields", () if request.path.endswith("/detail") else self.summary):
            items = [{name: item[name] for name in names if name in item} for item in items]
        query = urlencode(ask.parameters | {"marker": keys[-1:], "limit": [str(size)]}, doseq=True)
        links = self.next_page(f"https://{request.host}{request.path}?{query}" if more else None)
        return json_response({self.plural: items, **links})
