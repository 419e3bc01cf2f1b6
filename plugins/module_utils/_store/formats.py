"""How a stored file turns into data and back, and what about it counts when two are compared."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._common import yaml_text


@dataclass(frozen=True)
class Format:
    # Raises ValueError on bytes that it cannot read.
    parse: Callable[[bytes], Any]
    render: Callable[[Any], str]
    # Applied to both sides before they are compared and shown.
    meaning: Callable[[Any], Any] = lambda content: content


TEXT = Format(bytes.decode, str, str.strip)
YAML = Format(yaml_text.load, yaml_text.dump)
JSON = Format(json.loads, lambda content: json.dumps(content, indent=2))
