"""YAML text to data that keeps each scalar's spelling, within limits that hold after aliases are expanded."""

from __future__ import annotations

import re
from typing import Any, NamedTuple, NoReturn

from .._common.errors import Problem, Refused

MAX_CHARACTERS = 8 * 2**20
MAX_VALUES = 200_000
MAX_DEPTH = 64

BOOLEANS = dict.fromkeys(("true", "yes", "on", "y"), True) | dict.fromkeys(("false", "no", "off", "n"), False)
_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_ADVICE = "check the quotes, and look for tabs, no-break spaces or a pasted ``` line"
_TAG = "tag:yaml.org,2002:"
_TAGS = frozenset((None, "!", *(_TAG + name for name in ("str", "int", "float", "bool", "null", "map", "seq"))))
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,19}|0[xX][0-9a-fA-F]{1,16}|0[oO]?[0-7]{1,22}|0[bB][01]{1,64})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]{1,99}|[0-9]{1,99}(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?")


class Unquoted(str):
    """A scalar whose type is left to the schema."""

    __slots__ = ()

    def guessed(self) -> Any:
        """What kOps takes it for where there is no schema."""
        text = str(self)
        if text.lower() in BOOLEANS and text in (text.lower(), text.title(), text.upper()):
            return BOOLEANS[text.lower()]
        digits = text.replace("_", "") if text[:1] != "_" else text
        if _INTEGER.fullmatch(digits):
            return int(digits, 8 if re.match(r"[-+]?0[0-9]", digits) else 0)
        return float(digits) if _FLOAT.fullmatch(digits) else text


class Budget:
    """Counts a manifest's contents, and refuses it as soon as it passes a limit."""

    def __init__(self) -> None:
        self.values = 0
        self.characters = 0

    def spend(self, values: int, characters: int, depth: int) -> None:
        self.values += values
        self.characters += characters
        if depth > MAX_DEPTH:
            _refuse("manifest", f"is nested more than {MAX_DEPTH} levels deep, which is the limit; flatten it")
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES:,} keys and values" if self.values > MAX_VALUES else f"{MAX_CHARACTERS >> 20} MiB"
            _refuse("manifest", f"passes the limit of {limit}, counting each YAML alias in full; make it smaller")


class _Anchored(NamedTuple):
    value: Any
    values: int
    characters: int
    height: int


def read_documents(text: str | bytes, problems: list[Problem]) -> list[Any]:
    """Repeated keys are added to `problems`. Text that cannot be read at all is refused."""
    import yaml

    Budget().spend(0, len(text), 0)
    try:
        parser = yaml.CSafeLoader(text if isinstance(text, bytes) else text.encode(errors="surrogatepass"))
        return _Reader(parser, problems).documents()
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}" if error.problem_mark else "manifest"
        start = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        _refuse(where, f"is not valid YAML: {error.problem}{start}; {_ADVICE}")
    except yaml.reader.ReaderError as error:
        _refuse("manifest", f"is not text at byte {error.position} ({error.reason}); save it as UTF-8")


def _refuse(where: str, message: str) -> NoReturn:
    raise Refused([Problem(where, message)])


def _line(event: Any) -> str:
    return f"line {event.start_mark.line + 1}"


class _Reader:
    """Works on the parser's events, because PyYAML's own composer has no limits and hides repeated keys."""

    def __init__(self, parser: Any, problems: list[Problem]) -> None:
        self._next = parser.get_event
        self._problems = problems
        self._budget = Budget()
        self._anchors: dict[str, _Anchored] = {}
        self._deepest = 0

    def documents(self) -> list[Any]:
        found = []
        while event := self._next():
            if type(event).__name__ == "DocumentStartEvent":
                self._budget.spend(1, 0, 0)
                found.append(self._value(self._next(), 1))
        return found

    def _value(self, event: Any, depth: int) -> Any:
        if type(event).__name__ == "AliasEvent":
            return self._alias(event, depth)
        if not event.anchor:
            return self._content(event, depth)
        budget = self._budget
        values, characters, deepest, self._deepest = budget.values, budget.characters, self._deepest, depth
        value = self._content(event, depth)
        self._anchors[event.anchor] = _Anchored(
            value, budget.values - values, budget.characters - characters, self._deepest - depth
        )
        self._deepest = max(self._deepest, deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            _refuse(
                _line(event), "an alias has no complete anchor before it; if it is text that starts with *, quote it"
            )
        self._deepest = max(self._deepest, depth + anchored.height)
        self._budget.spend(anchored.values, anchored.characters, self._deepest)
        return anchored.value

    def _content(self, event: Any, depth: int) -> Any:
        if event.tag not in _TAGS:
            _refuse(_line(event), "a YAML tag (!name) is not supported here; write the value itself, in quotes")
        if type(event).__name__ == "ScalarEvent":
            self._budget.spend(1, len(event.value), 0)
            if event.tag in ("!", _TAG + "str") or (event.style and not event.tag):
                return event.value
            return None if event.value in _NULLS else Unquoted(event.value)
        self._deepest = max(self._deepest, depth)
        self._budget.spend(1, 0, depth)
        if type(event).__name__ == "MappingStartEvent":
            return self._mapping(depth + 1)
        items = []
        while type(event := self._next()).__name__ != "SequenceEndEvent":
            items.append(self._value(event, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        inherited: dict[str, Any] = {}
        first_seen: dict[str, Any] = {}
        while type(event := self._next()).__name__ != "MappingEndEvent":
            key, value = self._value(event, depth), self._value(self._next(), depth)
            if not isinstance(key, str):
                _refuse(_line(event), "a key must be text; is a {{ template }} left unfilled?")
            if key == "<<" and isinstance(key, Unquoted):
                for source in value if isinstance(value, list) else [value]:
                    if not isinstance(source, dict):
                        _refuse(_line(event), "<< merges a mapping or a list of mappings; give it one")
                    inherited.update({name: item for name, item in source.items() if name not in inherited})
            elif key in own:
                message = f"the key {key} is given twice, on {_line(first_seen[key])} and {_line(event)}; keep one"
                self._problems.append(Problem(_line(event), message))
            else:
                own[str(key)], first_seen[key] = value, event
        return inherited | own
