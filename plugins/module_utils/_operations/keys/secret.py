"""The use case of `kops_secret`."""

from __future__ import annotations

import base64
import re
from dataclasses import dataclass, replace

from ..._common.data import Json
from ..._common.errors import KopsError, Problem, Refused
from ..._pki import layout, user_secrets
from ..._pki.kinds import SECRET
from ..._pki.secret import parse_secret, render_secret
from ..._plan.resource import Found, Resource
from ..._plan.risks import Hazard
from ..access import Access
from ..risks.secrets import secret_risks
from ..transaction import Proposal
from .change import KeyFiles, KeysTask, change_keys, proposal

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9:._-]{0,252}")
_ALLOWED_BY_FORCE = [Hazard.ENCRYPTION_DROPPED.value, Hazard.SECRET_REMOVED.value]


@dataclass(frozen=True, kw_only=True)
class SecretTask(KeysTask):
    name: str
    content: str | None
    content_base64: str | None
    force: bool


def manage_secret(task: SecretTask) -> Json:
    name = task.name
    if not _NAME.fullmatch(name):
        raise Refused([Problem("name", "cannot name a secret; use letters, digits and any of : . _ -")])
    value = _given_value(task) if task.state == "present" else None
    if task.force:
        task = replace(task, allow_risks=[*task.allow_risks, *_ALLOWED_BY_FORCE])
    return change_keys(task, lambda access: _propose(access, name, value)) | {"name": name}


def _given_value(task: SecretTask) -> bytes:
    if task.content is not None:
        value = task.content.encode()
    else:
        try:
            value = base64.b64decode("".join((task.content_base64 or "").split()), validate=True)
        except ValueError:
            raise Refused([Problem("content_base64", "is not base64; encode it, or give it as content")]) from None
    if flaw := user_secrets.flaw(task.name, value):
        raise Refused([Problem("content", flaw)])
    return value


def _propose(access: Access, name: str, value: bytes | None) -> Proposal:
    locations = layout.secret_locations(access.cluster, name)
    stored = access.home.read_all(locations)
    before = _stored_value(name, next(iter(stored.values()))) if stored else None
    found = [Found(name, {"content": before}, {"locations": list(stored)})] if stored else []
    wanted = []
    if value is not None:
        settings = {"location": locations[0], "data": render_secret(value)}
        wanted.append(Resource(SECRET, name, {"content": value}, settings))
    rolls = {group.name: [f"the secret {name} changed"] for group in user_secrets.readers(access.cluster, name)}
    # Only this one has its digest in the nodes' configuration.
    marked = {} if name == user_secrets.ENCRYPTION else rolls
    plan = KeyFiles(SECRET, access.home, found).plan(wanted)
    return proposal(access, plan.adding(risks=secret_risks(access, name, before, value)), rolls, marked)


def _stored_value(name: str, data: bytes) -> bytes:
    try:
        return parse_secret(name, data)
    except KopsError:  # storing it again is the remedy
        return b""
