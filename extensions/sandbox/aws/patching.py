"""A way to correct one of moto's methods."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any


def around(owner: Any, name: str = "") -> Callable[[Callable[..., Any]], None]:
    """Replace the method of that name, by default the function's own. It gets the bound original after `self`."""

    def replace(method: Callable[..., Any]) -> None:
        original = getattr(owner, name or method.__name__)

        def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
            return method(self, functools.partial(original, self), *args, **kwargs)

        setattr(owner, name or method.__name__, wrapper)

    return replace
