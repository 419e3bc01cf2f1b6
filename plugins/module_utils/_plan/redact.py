"""Hiding secrets in what a task shows. `secret_places` says where they stand."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from .diff import Difference, Path
from .secret_places import Place, sounds_secret

REDACTED = "(redacted)"

# A user name alone may be a token, and people do not escape the slashes in a password. An image's digest is no host.
_LOGIN_IN_URL = re.compile(r"(?<=://)(?:[^/\s:@]{0,256}:\S{1,2048}|[^/\s]{1,2048})(?=@(?!sha256:))")
# These fields start with a server, with or without a scheme.
_SERVER_FIELD = re.compile(r"host|\w*(proxy|registry|images?)", re.IGNORECASE)
_LOGIN_OF_SERVER = re.compile(r"^(\w+://)?(.+)(?=@(?!sha256:))", re.DOTALL)
_SECRET_WORD = (
    r"(?:password|secret(?:-secondary)?|token|webhook[_-]?url|(?:access|api)[_-]?key(?:[_-]?id)?|signature|\bsig)="
)
_SECRET_ASSIGNMENT = re.compile(rf"({_SECRET_WORD})(\S+)", re.IGNORECASE)
# A whole argument, whose value may have spaces in it.
_SECRET_FLAG = re.compile(rf"^(-[\w.-]{{0,64}}{_SECRET_WORD})(.+)", re.IGNORECASE | re.DOTALL)
# Anything shorter is hidden in a message only where it stands alone, as it is part of too many words.
_DISTINCTIVE = 6


def shown(value: Any, path: Path = ()) -> Any:
    """As plain data of the same shape, with each secret replaced."""
    return _shown(value, Place.at(path))


def shown_sides(difference: Difference, is_secret: bool = False) -> tuple[Any, Any]:
    """Its `before` and `after`. With `is_secret`, not even their shape shows."""
    before, after = difference.before, difference.after
    if is_secret:
        return None if before is None else REDACTED, None if after is None else REDACTED
    place = difference.place or Place.at(difference.path)
    return _shown(before, place), _shown(after, place)


def _shown(value: Any, place: Place) -> Any:
    if value is None or value == "":
        return value
    if place.is_secret and place.path[-1] == "value":  # a variable's text, which may have been parsed
        return REDACTED
    if isinstance(value, dict):
        return {str(key): _shown(item, place.below(key, value)) for key, item in value.items()}
    if isinstance(value, (set, frozenset)):
        value = sorted(value, key=repr)
    if isinstance(value, (list, tuple)):
        return [_shown(item, place.below(index, value)) for index, item in enumerate(value)]
    name = place.name
    if place.is_secret or isinstance(value, bytes) or (sounds_secret(name) and not isinstance(value, bool)):
        return REDACTED
    if not isinstance(value, str):
        return value
    if "@" in value and (_SERVER_FIELD.fullmatch(name) or (name == "value" and "://" in value)):
        value = without_login(value)
    return shown_text(_SECRET_FLAG.sub(rf"\1{REDACTED}", value) if value.startswith("-") else value)


def without_login(address: str) -> str:
    """A server's address, with or without a scheme."""
    return _LOGIN_OF_SERVER.sub(rf"\1{REDACTED}", address)


def shown_text(text: str) -> str:
    """Without what looks secret in any text: the login in a URL, and the likes of `password=`."""
    text = _LOGIN_IN_URL.sub(REDACTED, text) if "@" in text else text
    return _SECRET_ASSIGNMENT.sub(rf"\1{REDACTED}", text) if "=" in text else text


def stand_ins(document: Any, place: Place | None = None) -> Iterator[Path]:
    """The places of secrets at which it has what `shown` puts there instead."""
    place = place or Place()
    if isinstance(document, (dict, list)):
        for step, item in document.items() if isinstance(document, dict) else enumerate(document):
            if REDACTED in str(item):
                yield from stand_ins(item, place.below(step, document))
    elif isinstance(document, str) and REDACTED in document:
        refilled = document.replace(REDACTED, "secret")
        if _shown(refilled, place) != refilled:
            yield place.path


def hidden_texts(document: Any) -> Iterator[str]:
    """What `shown` hides in it, except for the likes of `1` and `true`, which stand in any message."""
    return (text for text in _hidden_texts(document, shown(document)) if len(text) >= _DISTINCTIVE)


def _hidden_texts(value: Any, visible: Any) -> Iterator[str]:
    if value == visible:
        return
    if isinstance(value, dict) and isinstance(visible, dict):
        value, visible = list(value.values()), list(visible.values())
    if isinstance(value, (list, tuple)) and isinstance(visible, list):
        for pair in zip(value, visible, strict=False):
            yield from _hidden_texts(*pair)
    elif isinstance(value, str):
        start, *_between, end = visible.split(REDACTED)
        yield value.removeprefix(start).removesuffix(end)


class Scrubber:
    """Takes known secrets out of another program's messages, which may quote them whole, escaped or line by line."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = set()
        for secret in secrets:
            spellings |= {secret.strip(), json.dumps(secret, ensure_ascii=False)[1:-1], json.dumps(secret)[1:-1]}
            spellings |= {line for line in map(str.strip, secret.splitlines()) if len(line) >= _DISTINCTIVE}
        self._spellings = sorted(filter(None, spellings), key=len, reverse=True)

    def __call__(self, message: str) -> str:
        for spelling in self._spellings:
            if len(spelling) >= _DISTINCTIVE:
                message = message.replace(spelling, REDACTED)
            elif spelling in message:
                message = re.sub(rf"(?<!\w){re.escape(spelling)}(?!\w)", REDACTED, message)
        return shown_text(message)
