"""Plain HTTPS reads from release hosts and registries, with the usual proxy and CA variables."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from .._common.concurrency import pause
from .._common.errors import CloudError
from .._common.libraries import load_library
from .._common.log import log
from .._common.retries import persevere
from .pools import pooled

if TYPE_CHECKING:
    import requests

TIMEOUT = (10, 60)


class Http:
    @cached_property
    def _session(self) -> requests.Session:
        import requests
        from urllib3.util import Retry

        retry = Retry(
            total=8, connect=2, backoff_factor=0.2, status_forcelist=(429, 500, 502, 503, 504), raise_on_status=False
        )
        return pooled(requests.Session(), max_retries=retry)

    def request(self, method: str, url: str, headers: Mapping[str, str] | None = None) -> requests.Response:
        """The reply, whatever its status."""
        with _reading(method, url):
            return self._session.request(method, url, headers=headers, timeout=TIMEOUT)

    def save(self, url: str, file: Path) -> None:
        """Streams a large file to the disk. A download that breaks off is started again."""

        def attempt() -> None:
            with _reading("GET", url), self._session.get(url, stream=True, timeout=TIMEOUT) as reply:
                _check(url, reply)
                with file.open("wb") as output:
                    for chunk in reply.iter_content(1 << 20):
                        pause(0)  # This ends a task that was told to stop.
                        output.write(chunk)

        persevere(attempt, lambda error: error.status == 0, attempts=3)

    def get(self, url: str) -> bytes | None:
        """None only if the server says that there is no such file."""
        reply = self.request("GET", url)
        if reply.status_code == 404:
            return None
        _check(url, reply)
        return reply.content


@contextlib.contextmanager
def _reading(method: str, url: str) -> Iterator[None]:
    load_library("requests")
    import requests

    log.debug("%s %s", method, url)
    try:
        yield
    except requests.RequestException as error:
        raise CloudError(f"Failed to read {url}: {error}") from error


def _check(url: str, reply: requests.Response) -> None:
    if not reply.ok:
        raise CloudError(f"Failed to read {url}: {reply.status_code} {reply.reason}", status=reply.status_code)
