"""Our own files in a cluster's folder: JSON objects that carry the version of their format."""

from __future__ import annotations

import json

from .._common.data import Json
from .._common.errors import KopsError
from .._common.log import log
from .store import Store

FORMAT = 1


def own_document(content: Json) -> Json:
    return {"format": FORMAT, **content}


def own_bytes(content: Json) -> bytes:
    return json.dumps(own_document(content), indent=2).encode()


def own_content(data: bytes) -> Json:
    """Raises ValueError or TypeError if the file is damaged."""
    document = dict(json.loads(data))
    if (version := document.pop("format", None)) is None:
        raise ValueError("it names no format")
    if version != FORMAT:
        raise KopsError("It was written by a newer release of this collection; upgrade the collection.")
    return document


def erase_old_versions(store: Store, url: str) -> None:
    """Of a file that is rewritten often. They only take room, so it is no failure if they have to stay."""
    try:
        if store.keeps_versions(url):
            store.erase([each for each in store.old_versions(url) if each.url == url])
    except KopsError as error:
        log.info("the old versions of %s stay: %s", url, error)
