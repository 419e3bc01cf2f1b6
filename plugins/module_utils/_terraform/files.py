"""The files that the output consists of, and what a plan shows of each."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._common.data import Json
from .._node import boot_script
from .._plan.redact import REDACTED
from .._store.formats import Format

MAIN, IMPORTS, HOLDS = "kubernetes.tf", "imports.tf", "upgrade_override.tf"

_TOP_LEVEL_BLOCK = re.compile(r"^(\w[^\n]*?) \{\n(.*?)^\}$", re.MULTILINE | re.DOTALL)
_ARGUMENT = re.compile(r'("(?:[^"\\]|\\.)*"|[\w-]+) *= (.*)')
_PLAIN_IN_PROVIDER = ("alias", "project", "region")


@dataclass(frozen=True)
class OutputFile:
    content: Any
    file_format: Format
    # Whether it may hold credentials, so that only its owner may read it.
    private: bool = False
    # The bytes in use now, if they mean the same. Others would change a digest, and so outdate instances.
    kept: bytes | None = None

    @cached_property
    def data(self) -> bytes:
        return self.file_format.render(self.content).encode() if self.kept is None else self.kept


def outline(text: str) -> Json:
    """The arguments of each block, as text. It reads the regular layout that kOps and we write, not all of HCL."""
    blocks: Json = {}
    for header, body in _TOP_LEVEL_BLOCK.findall(text.replace("\r\n", "\n")):
        arguments = _arguments(body)
        name = header.replace('"', "").removeprefix("resource ").replace(" ", ".")
        if name.startswith("provider."):  # spec.target.terraform may put credentials here
            arguments = {key: value if key in _PLAIN_IN_PROVIDER else REDACTED for key, value in arguments.items()}
        _put(blocks, name, arguments)
    return blocks


def _put(holder: Json, name: str, value: Any) -> None:
    """Repeated names are numbered."""
    free, number = name, 1
    while free in holder:
        number += 1
        free = f"{name} ({number})"
    holder[free] = value


def _arguments(body: str) -> Json:
    arguments: Json = {}
    open_parts: list[Any] = [arguments]
    for line in filter(None, map(str.strip, body.splitlines())):
        holder = open_parts[-1]
        if line in ("}", "]"):
            open_parts = open_parts[:-1] or open_parts
        elif isinstance(holder, list):
            holder.append(line.rstrip(",").strip('"'))
        elif line.endswith(("{", "[")):
            open_parts.append({} if line.endswith("{") else [])
            _put(holder, line.rstrip(" ={["), open_parts[-1])
        elif argument := _ARGUMENT.fullmatch(line):
            _put(holder, argument[1].strip('"'), argument[2].strip('"'))
    return arguments


HCL = Format(bytes.decode, str, outline)
BOOT_SCRIPT = Format(bytes.decode, str, lambda script: boot_script.meaning(script.encode()))
