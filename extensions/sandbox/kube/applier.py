"""Puts an add-on's objects into a cluster, and takes out those that the add-on no longer has."""

from __future__ import annotations

from collections.abc import Sequence
from urllib.parse import quote, urlencode

from .api import Api, ApiError
from .boot import Json

# kOps takes an object for unhealthy if one of these conditions is false (pkg/applylib/applyset/health.go).
_READY_CONDITIONS = {"Available", "Established", "Healthy", "NamesAccepted", "Progressing", "Ready"}


def _group_of(item: Json) -> str:
    return str(item["apiVersion"]).rpartition("/")[0]


def _place_of(item: Json) -> tuple[str, str]:
    return item["metadata"].get("namespace", ""), item["metadata"]["name"]


def _is_healthy(item: Json) -> bool:
    conditions = (item.get("status") or {}).get("conditions") or ()
    unmet = {condition.get("type") for condition in conditions if condition.get("status") == "False"}
    return "deletionTimestamp" not in item["metadata"] and not unmet & _READY_CONDITIONS


def _without_need_of_containers(item: Json) -> Json | None:
    """No container answers here, so a webhook would refuse every write, and an extension API would break discovery."""
    if item["kind"] == "APIService" and item["spec"].get("service"):
        return None
    if item["kind"].endswith("WebhookConfiguration"):
        return item | {"webhooks": [hook | {"failurePolicy": "Ignore"} for hook in item.get("webhooks") or ()]}
    return item


class Applier:
    def __init__(self, api: Api) -> None:
        self._api = api
        # By API version and kind, what discovery said.
        self._resources: dict[tuple[str, str], Json] = {}

    def path(self, api_version: str, kind: str, namespace: str = "", name: str = "") -> str:
        root = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
        if (api_version, kind) not in self._resources:
            listed = self._api.call("GET", root)["resources"]
            self._resources |= {(api_version, each["kind"]): each for each in listed if "/" not in each["name"]}
        if not (resource := self._resources.get((api_version, kind))):
            raise ApiError(f"{api_version} has no kind {kind}")
        scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
        return f"{root}{scope}/{resource['name']}/{quote(name)}".removesuffix("/")

    def path_of(self, item: Json) -> str:
        return self.path(item["apiVersion"], item["kind"], *_place_of(item))

    def apply(self, objects: Sequence[Json]) -> None:
        """Each object is tried, as an earlier one may need a later one."""
        errors = []
        for item in filter(None, map(_without_need_of_containers, objects)):
            try:
                if not _is_healthy(self._api.apply(self.path_of(item), item)):
                    errors.append(f"{item['kind']} {item['metadata']['name']} is not healthy")
            except ApiError as error:
                errors.append(str(error))
        if errors:
            raise ApiError("; ".join(errors))

    def prune(self, rule: Json, objects: Sequence[Json]) -> None:
        """`rule` is one of the `prune.kinds` of a channel's entry."""
        group, kind = rule.get("group", ""), rule["kind"]
        version = self._api.call("GET", f"/apis/{group}")["preferredVersion"]["groupVersion"] if group else "v1"
        kept = {_place_of(item) for item in objects if (_group_of(item), item["kind"]) == (group, kind)}
        query = urlencode({name: value for name, value in rule.items() if name in ("labelSelector", "fieldSelector")})
        for namespace in rule.get("namespaces") or [""]:
            found = self._api.call("GET", f"{self.path(version, kind, namespace)}?{query}")["items"]
            for place in set(map(_place_of, found)) - kept:
                self._api.call("DELETE", self.path(version, kind, *place))
