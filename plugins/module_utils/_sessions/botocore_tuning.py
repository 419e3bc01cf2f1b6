"""A botocore session that starts sooner and is safe under many threads."""

from __future__ import annotations

import contextlib
import functools
import json
import os
from collections.abc import Callable
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from .pools import loading_authorities_once


def tuned_session(profile: str | None) -> Any:
    import botocore.session

    _guard_tls_contexts()
    session = botocore.session.Session(profile=profile)
    session.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_timestamp)
    loader = session.get_component("data_loader")
    # To word an error about a misspelt service, it would search the folders of all 400, with thousands of system calls.
    loader.list_available_services = lambda type_name: _EveryService()
    loader.file_loader._load_file = _model_file
    return session


class _EveryService:
    def __contains__(self, name: str) -> bool:
        return True


def _model_file(path: str, open_file: Callable[[str, str], Any]) -> Any:
    """With plain dictionaries, which are made in half the time of botocore's ordered ones."""
    if not os.path.isfile(path):
        return None
    with open_file(path, "rb") as file:
        return json.load(file)


def _timestamp(value: Any) -> datetime:
    """botocore's own parser is slow enough to take a fifth of the time of reading a store."""
    with contextlib.suppress(AttributeError, ValueError):
        if value.endswith("GMT"):
            return parsedate_to_datetime(value)
        if value.endswith("Z"):
            return datetime.fromisoformat(value.replace("Z", "+00:00"))
    from botocore.utils import parse_timestamp

    parsed: datetime = parse_timestamp(value)
    return parsed


@functools.cache
def _guard_tls_contexts() -> None:
    from botocore import httpsession

    create = httpsession.create_urllib3_context
    httpsession.create_urllib3_context = lambda *given, **named: loading_authorities_once(create(*given, **named))
