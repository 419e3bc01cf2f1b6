"""What an operation is given: one task's options and mode."""

from __future__ import annotations

from dataclasses import dataclass

from .._common.data import Json


@dataclass(frozen=True)
class Task:
    # Validated plain data; None where an option is not given.
    params: Json
    check_mode: bool = False
    diff: bool = False
