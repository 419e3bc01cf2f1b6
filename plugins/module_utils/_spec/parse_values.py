"""Giving what people write the keys and types of the schema."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Mapping
from typing import Any

from .._common.data import Json, without_none
from .._common.errors import Problem
from .._common.log import log
from .parse_yaml import BOOLEANS, Unquoted
from .schema.types import LIST, MAP, STRUCTS, fields_of, walk
from .schema.units import SPELLINGS

_EXAMPLES = {"duration": "a duration such as 90s or 1h30m", "quantity": "a quantity such as 500m, 2 or 256Mi"}
# Looking for a near miss is slow, and a file with more unknown keys than this has some other fault.
MOST_HINTS = 50
# Keys that people copy from kOps's test manifests or its v1alpha3 types. No v1alpha2 release has them, so they are
# refused even where unknown keys are kept.
_REMEDIES = {
    ("ClusterSpec", "serviceoidcprovider"): "use serviceAccountIssuerDiscovery",
    ("EtcdClusterSpec", "type"): "set volumeType on each of etcdMembers",
    **{
        ("EtcdClusterSpec", name.lower()): f"set {name} on each of etcdMembers"
        for name in ("volumeIops", "volumeSize", "volumeThroughput", "volumeType")
    },
    ("InstanceGroupSpec", "rootvolume"): "use rootVolumeSize, rootVolumeType, rootVolumeIops, rootVolumeThroughput, "
    "rootVolumeEncryption, rootVolumeEncryptionKey or rootVolumeOptimization",
}


class _Unfit(Exception):
    """The message says what the value should have been."""


def folded(key: str) -> str:
    return key.lower().replace("_", "").replace("-", "")


@functools.cache
def _names_by_folded(struct: str) -> dict[str, str]:
    return {folded(name): name for name in fields_of(struct)}


class Typist:
    """Collects every fault in `problems`, and leaves the faulty values out."""

    def __init__(self, problems: list[Problem], keep_unknown: bool) -> None:
        self._problems = problems
        self._keep_unknown = keep_unknown
        # The names of the fields that a faulty key or value may have been meant for.
        self.doubtful: set[str] = set()
        # By its field's path, each key that is spelt otherwise than in the schema.
        self.respelled: dict[str, str] = {}

    def typed(self, value: Any, kind: str, path: str) -> Any:
        try:
            if kind in STRUCTS:
                return self._struct(_mapping(value), kind, path)
            if kind.startswith(MAP):
                return self._map(_mapping(value), kind[2:], path)
            if kind.startswith(LIST):
                return self._list(value, kind[2:], path)
            return _scalar(value, kind)
        except _Unfit as unfit:
            self._problems.append(Problem(path, str(unfit)))
            return None

    def untyped(self, value: Any, path: str) -> Any:
        """Plain JSON data, for what has no schema."""
        if isinstance(value, Mapping):
            return {key: self.untyped(item, f"{path}.{key}") for key, item in self._entries(value, path)}
        if isinstance(value, (list, tuple)):
            return [self.untyped(item, f"{path}[{index}]") for index, item in enumerate(value)]
        if isinstance(value, Unquoted):
            return value.guessed()
        for plain in (bool, int, float):
            if isinstance(value, plain):
                return plain(value)
        return None if value is None else self.typed(value, "string", path)

    def _entries(self, given: Mapping[Any, Any], path: str) -> list[tuple[str, Any]]:
        self._problems.extend(
            Problem(path or "manifest", f"YAML has read a key as {_described(key)}; put the key in quotes")
            for key in given
            if not isinstance(key, str)
        )
        return [(str(key), value) for key, value in given.items() if isinstance(key, str)]

    def _struct(self, given: Mapping[Any, Any], struct: str, path: str) -> Json | None:
        fields, faults_before = fields_of(struct), len(self._problems)
        result: Json = {}
        spellings: dict[str, str] = {}
        for key, value in self._entries(given, path):
            name = key if key in fields else _names_by_folded(struct).get(folded(key))
            here = f"{path}.{name or key}".lstrip(".")
            if name is None and (remedy := _REMEDIES.get((struct, folded(key)))):
                self._problems.append(Problem(here, f"is not a known field; {remedy}"))
            elif name is None and self._keep_unknown:
                log.warning("%s is not a field that this collection knows; it is stored unchecked", here)
                result[key] = self.untyped(value, here)
            elif name is None:
                hint = self._hint(key, struct) if len(self._problems) < MOST_HINTS else "remove it"
                self._problems.append(Problem(here, f"is not a known field; {hint}"))
            elif spellings.setdefault(name, key) != key:
                self._problems.append(Problem(here, f"is given twice, as {spellings[name]} and as {key}; keep one"))
            elif value is not None and name != "creationTimestamp":
                if key != name:
                    self.respelled[here] = key
                result[name] = self.typed(value, fields[name].type, here)
                if result[name] is None:
                    self.doubtful.add(name)
                    del result[name]
        return result if result or len(self._problems) == faults_before else None

    def _hint(self, key: str, struct: str) -> str:
        import difflib

        names = _names_by_folded(struct)
        places = _places().get(folded(key), [])
        alike = difflib.get_close_matches(folded(key[:100]), names, 5, 0.5)
        self.doubtful.update((names[name] for name in alike), (place.split()[0].rpartition(".")[2] for place in places))
        near = difflib.get_close_matches(folded(key[:100]), alike, 1, 0.85 if places else 0.7)
        hints = [f"it belongs at {' or '.join(places[:3])}"] if places else []
        hints += [f"did you mean {names[name]}?" for name in near]
        return "; or ".join(hints) or "remove it, or use `engine: kops` if it is from a newer kOps"

    def _map(self, given: Mapping[Any, Any], kind: str, path: str) -> Json:
        result = {}
        for key, value in self._entries(given, path):
            if value is None:
                value = [] if kind.startswith(LIST) else False if kind == "bool" else ""
            elif isinstance(value, bool) and kind != "bool":
                value = str(value).lower()
            result[key] = self.typed(value, kind, f"{path}[{key}]")
        return without_none(result)

    def _list(self, given: Any, kind: str, path: str) -> list[Any] | None:
        if not isinstance(given, (list, tuple)):
            raise _Unfit(f"must be a list, not {_described(given)}; start each entry with a dash")
        items = [self.typed(item, kind, f"{path}[{index}]") for index, item in enumerate(given)]
        return None if None in items else items


def _mapping(value: Any) -> Mapping[Any, Any]:
    if not isinstance(value, Mapping):
        raise _Unfit(f"must be a mapping of keys to values, not {_described(value)}; check the indentation")
    return value


def _described(value: Any) -> str:
    """Never the text itself, which may be a secret."""
    if isinstance(value, (bool, int, float)):
        return str(value).lower() if isinstance(value, bool) else "a number"
    for kind, words in ((str, "text"), (Mapping, "a mapping"), (list, "a list"), (type(None), "an empty value")):
        if isinstance(value, kind):
            return words
    return f"a {type(value).__name__}"


def _scalar(value: Any, kind: str) -> Any:
    if kind == "string":
        return _text(value)
    if kind == "bool":
        if (truth := BOOLEANS.get(str(value).lower())) is None:
            raise _Unfit("must be true or false")
        return truth
    if kind in SPELLINGS:
        try:
            # kOps reads an unquoted 1.250 as a number first, which loses its spelling.
            return SPELLINGS[kind](str(value.guessed() if isinstance(value, Unquoted) else value))
        except ValueError:
            raise _Unfit(f"must be {_EXAMPLES[kind]}") from None
    if kind == "intOrString":
        number = value.guessed() if isinstance(value, Unquoted) else value
        return _integer(number, "int32") if isinstance(number, int) and not isinstance(number, bool) else _text(value)
    return _integer(value, kind)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return str(value)
    if isinstance(value, (Mapping, list)) or value is None:
        raise _Unfit(f"must be text, not {_described(value)}; fill it in, or put it in quotes")
    raise _Unfit(
        f"YAML has read this as {_described(value)}, which may not be what was typed; "
        'write the value in full and in quotes, such as "1.34.3" for a version or "0644" for a mode'
    )


def _integer(value: Any, kind: str) -> int:
    text = str(int(value)) if isinstance(value, float) and math.isfinite(value) and value % 1 == 0 else str(value)
    if re.fullmatch(r"[-+]?0+[1-9][0-9]+", text):
        raise _Unfit("has a leading zero, so it may be octal or decimal; write it without")
    number = Unquoted(text.strip()).guessed()
    if isinstance(number, (bool, str, float)):
        raise _Unfit("must be a whole number, in plain digits")
    bits = int(kind.rpartition("int")[2])
    lowest, highest = (0, 2**bits - 1) if kind[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    if not lowest <= number <= highest:
        raise _Unfit(f"must be between {lowest} and {highest}")
    return int(number)


@functools.cache
def _places() -> dict[str, list[str]]:
    """Where each name is a field, nearest to the top first."""
    places: dict[str, list[str]] = {}
    for kind, owner in (("Cluster", ""), ("InstanceGroup", " of an InstanceGroup")):
        for path, field in walk(kind):
            if not field.retired:
                places.setdefault(folded(path.rpartition(".")[2]), []).append(path + owner)
    return {name: sorted(paths, key=lambda path: path.count(".")) for name, paths in places.items()}
