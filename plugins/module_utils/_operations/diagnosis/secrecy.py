"""Taking secrets out of what machines and pods have said, which may quote anything that they were given."""

from __future__ import annotations

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..._common.concurrency import parallel
from ..._pki.resources import read_secret
from ..._pki.stored import stored_secret_names
from ..._plan.redact import REDACTED, Scrubber, hidden_texts
from ..._plan.secret_places import sounds_secret
from .examination import Examination

# Anything shorter is a word, such as `admin`, rather than a secret.
_SHORTEST = 8
# A key's beginning may have scrolled out of the console, so its lines also count by themselves.
_SECRET_SHAPES = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(-----END [A-Z ]*PRIVATE KEY-----|\Z)"
    r"|[A-Za-z0-9+/=]{1,64}(?=\s{0,2}\n[^\n]{0,80}-----END [A-Z ]*PRIVATE KEY)"
    r"|(?<![\w+/])(?<!sha256:)[A-Za-z0-9+/]{64,}={0,2}(?=\s*$)"
    r"|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*"
    r"|\b(AKIA|ASIA)[A-Z0-9]{16}\b|\bya29\.[\w.-]+",
    re.DOTALL | re.MULTILINE,
)
_NAME = r"""((?:passw(?:or)?d|secret(?:[_-]?access)?(?:[_-]?key)?|token)["']? ?[:=] ?|\bBearer |Authorization: \w+ )"""
_QUOTED_VALUE = re.compile(_NAME + r"""("[^"\n]*"|'[^'\n]*')""", re.IGNORECASE)
_BARE_VALUE = re.compile(_NAME + r"\S+", re.IGNORECASE)


class Censor:
    """It hides the secrets that it is given, and whatever looks like one."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._scrub = Scrubber(text for text in secrets if len(text) >= _SHORTEST)

    def __call__(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self(item) for key, item in value.items()}
        if isinstance(value, (list, tuple)):
            return list(map(self, value))
        if not isinstance(value, str):
            return value
        # A bare value ends at a space, so it comes last, or it would cut a longer secret in two.
        text = _QUOTED_VALUE.sub(rf"\1{REDACTED}", _SECRET_SHAPES.sub(REDACTED, value))
        return _BARE_VALUE.sub(rf"\1{REDACTED}", self._scrub(text))


def known_secrets(exam: Examination) -> Iterator[str]:
    """Those of the spec, the task's environment and the store."""
    cluster, access = exam.cluster, exam.access
    yield from hidden_texts([cluster.document(), *(group.document() for group in cluster.groups), *cluster.objects])
    yield from (value for name, value in access.workspace.sessions.environment().items() if sounds_secret(name))

    def stored() -> list[bytes | None]:
        names = stored_secret_names(access.home, cluster)
        return parallel(lambda name: read_secret(access.home, cluster, name), names)

    secrets = exam.attempt("the stored secrets", stored, list[bytes | None]())
    for secret in filter(None, secrets):
        yield secret.decode(errors="replace")
        with contextlib.suppress(ValueError):
            yield from _logins(json.loads(secret))


def _logins(document: Any) -> Iterator[str]:
    """Those in a Docker config, which a message may quote alone."""
    for name, value in document.items() if isinstance(document, dict) else ():
        if isinstance(value, str) and (name == "auth" or sounds_secret(name)):
            yield value
        yield from _logins(value)
