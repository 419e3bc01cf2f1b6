"""The same answers as moto's, without the work that makes an account with many clusters slow."""

from __future__ import annotations

import functools
from types import SimpleNamespace
from typing import Any

from moto.core import responses
from moto.ec2.models.core import TaggedEC2Resource
from moto.ec2.models.tags import TagBackend

from .patching import around

responses.method_names_from_class = functools.cache(responses.method_names_from_class)


@around(TaggedEC2Resource)
def get_tags(self: Any, _original: Any) -> Any:
    """moto goes through all the region's tags for each resource."""
    tags = self.ec2_backend.tags.get(self.id) if self.id else None
    return TagBackend.describe_tags(SimpleNamespace(tags={self.id: tags})) if tags else []
