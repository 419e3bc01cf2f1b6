"""Plain HTTPS reads from release hosts and registries, with the usual proxy and CA variables."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from .._common.errors import CloudError
from .._common.libraries import load_library
from .._common.log import log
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
        load_library("requests")
        import requests

        log.debug("%s %s", method, url)
        try:
            return self._session.request(method, url, headers=headers, timeout=TIMEOUT)
        except requests.RequestException as error:
            raise CloudError(f"Failed to read {url}: {error}") from error

    def get(self, url: str) -> bytes | None:
        """None only if the server says that there is no such file."""
        reply = self.request("GET", url)
        if reply.status_code == 404:
            return None
        if not reply.ok:
            raise CloudError(f"Failed to read {url}: {reply.status_code} {reply.reason}", status=reply.status_code)
        return reply.content
