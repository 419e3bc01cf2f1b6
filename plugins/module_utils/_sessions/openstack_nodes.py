"""OpenStack credentials as kOps's nodes must get them.

The nodes sign in with gophercloud's AuthOptionsFromEnv, which reads the variables differently from openstacksdk.
Credentials that already work there stay as they are, because a change would outdate the control plane.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._common.data import Json, without_empty

_APPLICATION = ("application_credential_id", "application_credential_secret")
_PROJECT = ("project_id", "project_name", "tenant_id", "tenant_name")


def for_nodes(given: Json, auth: Json, sign_in: Callable[[], Any]) -> Json:
    """`given` is what the user wrote, and `auth` is what the SDK made of it. `sign_in` gives the token's details."""
    given = without_empty(given)
    if auth.get("application_credential_secret"):
        return _with_application_credential(given)
    login = {name: value for name, value in given.items() if name not in (*_APPLICATION, "domain_id", "domain_name")}
    login |= _user_domain(given, auth)
    # A project's name is looked up in the user's domain, so a project elsewhere must go by its ID.
    if not (login.get("project_id") or login.get("tenant_id")) and _domain(auth, "project") != _domain(auth, "user"):
        token = sign_in()
        if token.project_domain_id != token.user_domain_id:
            login["project_id"] = token.project_id
    return login


def _with_application_credential(given: Json) -> Json:
    """Keystone refuses such a credential if a project is named, and the nodes would prefer a password to it."""
    if given.keys() & {*_PROJECT, "password"}:
        return {name: value for name, value in given.items() if name in ("auth_url", *_APPLICATION)}
    return given


def _domain(auth: Json, owner: str) -> Json:
    return without_empty({f"domain_{part}": auth.get(f"{owner}_domain_{part}") for part in ("id", "name")})


def _user_domain(given: Json, auth: Json) -> Json:
    """The nodes take OS_DOMAIN_ID or OS_DOMAIN_NAME for the user's domain, and refuse to have both."""
    own = _domain(auth, "user")
    names = [name for name in ("domain_id", "domain_name") if name in given] + list(own)
    return {names[0]: (given | own)[names[0]]} if names else {}
