"""YAML that means the same to PyYAML and to the Go programs on the nodes."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable
from typing import Any

_TAG = "tag:yaml.org,2002:"
_GO_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)[eE][-+]?[0-9]+$")
# Text to PyYAML, but a number or a boolean to Go.
_NOT_TEXT_IN_GO = re.compile(r"[yYnN]|[-+]?(0[oObBxX][0-9a-fA-F_]+|[0-9_.]+([eE][-+]?[0-9_]+)?)")


@functools.cache
def loader() -> Any:
    import yaml

    class Loader(yaml.CSafeLoader):
        yaml_implicit_resolvers = {  # noqa: RUF012
            first: [entry for entry in entries if entry[0] not in (_TAG + "timestamp", _TAG + "value")]
            for first, entries in yaml.CSafeLoader.yaml_implicit_resolvers.items()
        }

        def construct_object(self, node: Any, deep: bool = False) -> Any:
            """Most nodes are text, for which the library's bookkeeping takes a fifth of the time."""
            is_text = node.tag == _TAG + "str" and node.id == "scalar"
            return node.value if is_text else super().construct_object(node, deep)

    Loader.add_implicit_resolver(_TAG + "float", _GO_FLOAT, list("-+.0123456789"))
    return Loader


@functools.cache
def _dumper() -> Any:
    import yaml

    class Dumper(yaml.CSafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

    def text(dumper: Any, value: str) -> Any:
        style = "|" if "\n" in value else '"' if _NOT_TEXT_IN_GO.fullmatch(value) else None
        return dumper.represent_scalar(_TAG + "str", value, style)

    Dumper.add_representer(str, text)
    return Dumper


def load_all(text: str | bytes) -> list[Any]:
    """The documents that are not empty. Raises ValueError if the text is no YAML."""
    import yaml

    try:
        return [document for document in yaml.load_all(text, loader()) if document is not None]
    except yaml.constructor.ConstructorError as error:
        # Its message quotes the text, and a password that starts with an exclamation mark reads as a tag.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ValueError(f"line {line} has a tag or a key that cannot be read; put it in quotes") from None
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


def load(text: str | bytes) -> Any:
    return next(iter(load_all(text)), None)


def dump_all(documents: Iterable[Any]) -> str:
    import yaml

    text: str = yaml.dump_all(documents, Dumper=_dumper(), allow_unicode=True, width=2**30)
    return text


def dump(document: Any) -> str:
    return dump_all([document])
