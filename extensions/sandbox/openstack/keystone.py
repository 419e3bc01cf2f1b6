"""Tokens, the catalog, and each service's list of versions."""

from __future__ import annotations

import secrets
import time
from dataclasses import dataclass

from ..emulation import Failure, Json, timestamp
from ..messages import Response, json_response
from . import site
from .wire import Ask, Route, bad_request

_DEFAULT_DOMAIN = {"id": "default", "name": "Default"}
_USER = {"id": site.USER_ID, "name": site.USER_NAME, "domain": _DEFAULT_DOMAIN}
# The same password opens the same project for a user of another domain.
_GUEST = {"id": "90e5" * 8, "name": "guest", "domain": {"id": "guests", "name": "Guests"}}
_PROJECT = {"id": site.PROJECT_ID, "name": site.PROJECT_NAME, "domain": _DEFAULT_DOMAIN}


@dataclass(frozen=True)
class Service:
    types: tuple[str, ...]
    # The path in the catalog, and the one at which the API is.
    listed: str
    root: str
    version: str
    microversions: tuple[str, str] | None = None


SERVICES = {
    "keystone": Service(("identity",), "/v3", "/v3", "v3.14"),
    "nova": Service(("compute",), "/v2.1", "/v2.1", "v2.1", ("2.1", "2.95")),
    "neutron": Service(("network",), "", "/v2.0", "v2.0"),
    "cinder": Service(("volumev3", "block-storage"), f"/v3/{site.PROJECT_ID}", "/v3", "v3.0", ("3.0", "3.70")),
    "glance": Service(("image",), "", "/v2", "v2.15"),
    "octavia": Service(("load-balancer",), "", "/v2", "v2.26"),
    "designate": Service(("dns",), "", "/v2", "v2.0"),
    "swift": Service(("object-store",), f"/v1/AUTH_{site.PROJECT_ID}", "/v1", "v1.0"),
}


def unauthorized(message: str = "The request you have made requires authentication.") -> Failure:
    return Failure(401, "Unauthorized", message)


def versions(name: str, path: str) -> Response | None:
    """None unless the path asks for them."""
    service, path = SERVICES[name], path.rstrip("/")
    if path not in ("", service.root):
        return None
    links = [{"rel": "self", "href": f"https://{name}.{site.DOMAIN}{service.root}/"}]
    version = {"id": service.version, "status": "CURRENT", "links": links}
    if service.microversions:
        version["min_version"], version["version"] = service.microversions
    return json_response({"version": version} if path else {"versions": [version]})


def _catalog() -> list[Json]:
    def endpoint(name: str, interface: str) -> Json:
        place = dict.fromkeys(("region", "region_id"), site.REGION)
        url = f"https://{name}.{site.DOMAIN}{SERVICES[name].listed}"
        return {"id": f"{name}-{interface}", "interface": interface, "url": url, **place}

    return [
        {"id": kind, "type": kind, "name": name, "endpoints": [endpoint(name, "public"), endpoint(name, "internal")]}
        for name, service in SERVICES.items()
        for kind in service.types
    ]


def _names(given: Json, known: Json) -> bool:
    """An ID is enough, but a name counts only within a domain."""
    if "id" in given:
        return bool(given["id"] == known["id"])
    if "domain" in known and not given.get("domain"):
        raise bad_request("Expecting to find domain. The server could not comply with the request.")
    return given.get("name") == known["name"] and ("domain" not in known or _names(given["domain"], known["domain"]))


class Keystone:
    def __init__(self) -> None:
        self._tokens: dict[str, Json] = {}
        self.routes = [
            Route("keystone", "POST", "auth/tokens", "token", self._issue),
            Route("keystone", "GET", "auth/tokens", "tokens.get", self._show),
        ]

    def admits(self, token: str) -> bool:
        return "project" in self._tokens.get(token, {})

    def _show(self, ask: Ask) -> Response:
        if token := self._tokens.get(ask.request.headers.get("x-subject-token", "")):
            return json_response({"token": token})
        raise Failure(404, "NotFound", "Could not recognize the token.")

    def _is_known(self, method: str, proof: Json) -> bool:
        if method == "password":
            is_known = any(_names(proof.get("user", {}), user) for user in (_USER, _GUEST))
            return is_known and proof["user"].get("password") == site.PASSWORD
        if method == "application_credential":
            by_name = proof.get("name") == site.CREDENTIAL_ID and _names(proof.get("user", {}), _USER)
            return (by_name or proof.get("id") == site.CREDENTIAL_ID) and proof.get("secret") == site.CREDENTIAL_SECRET
        return method == "token" and proof.get("id") in self._tokens

    def _issue(self, ask: Ask) -> Response:
        identity, scope = ask.part("auth").get("identity", {}), ask.part("auth").get("scope")
        methods = identity.get("methods")
        if not methods or not all(self._is_known(method, identity.get(method, {})) for method in methods):
            raise unauthorized()
        if scope and "application_credential" in methods:
            raise unauthorized("Application credentials cannot request a scope.")
        if scope and not ("project" in scope and _names(scope["project"], _PROJECT)):
            raise unauthorized()
        expiry = time.strftime("%Y-%m-%dT%H:%M:%S.000000Z", time.gmtime(time.time() + 3600))
        user = _GUEST if "password" in methods and _names(identity["password"]["user"], _GUEST) else _USER
        token = {"methods": methods, "user": user, "issued_at": timestamp(), "expires_at": expiry}
        if scope or "application_credential" in methods:
            token |= {"project": _PROJECT, "roles": [{"id": "member", "name": "member"}], "catalog": _catalog()}
        self._tokens[key := secrets.token_hex(16)] = token
        reply = json_response({"token": token}, 201)
        return Response(reply.status, reply.body, reply.headers | {"x-subject-token": key})
