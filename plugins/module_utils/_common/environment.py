"""Changing the environment for a while, as the libraries take their settings from it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping


def _set(variables: Mapping[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


# The action plugin sets it to the user who launched the AWX job.
AWX_USER = "KOPS_AWX_USER"


@contextlib.contextmanager
def environment(variables: Mapping[str, str | None]) -> Iterator[None]:
    """None removes a variable."""
    before = {name: os.environ.get(name) for name in variables}
    _set(variables)
    try:
        yield
    finally:
        _set(before)
