"""How to reach an API server and prove who is calling. The only file here that uses the HTTP libraries."""

from __future__ import annotations

import base64
import math
import ssl
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from .._common.concurrency import WORKERS
from .._common.errors import KopsError, Problem, Refused
from .._common.libraries import load_library
from .._sessions.pools import pooled_adapter

_CONNECT_TIMEOUT = 5
_READ_TIMEOUT = 65  # the server gives up on a request after 60 s


@dataclass(frozen=True)
class Endpoint:
    url: str
    # PEM text, and then the only authority that is trusted. Without it, the system's are.
    ca: str | None = None
    # The name to expect in the server's certificate, if not the URL's.
    server_name: str | None = None
    verify: bool = True
    # Without it, the usual proxy variables apply.
    proxy: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Credentials:
    # PEM text.
    certificate: str | None = None
    private_key: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    # Seconds after which the client asks for new ones.
    renew_after: float = math.inf


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    retry_after: float = 0


class NoReply(Exception):
    def __init__(self, message: str, hopeless: bool = False) -> None:
        super().__init__(message)
        self.hopeless = hopeless


class Connection:
    """A pool for one set of credentials.

    It lies below `requests.Session`, which would add the environment's CA bundle and the passwords in ~/.netrc.
    """

    def __init__(self, endpoint: Endpoint, credentials: Credentials) -> None:
        load_library("requests")
        from requests.utils import get_environ_proxies, select_proxy
        from urllib3.exceptions import InsecureRequestWarning

        self._url = endpoint.url.rstrip("/")
        self._headers = {"Accept": "application/json", "Accept-Encoding": "gzip", "User-Agent": "kopsible"}
        self._headers |= _authorization(credentials)
        self.renew_at = time.time() + credentials.renew_after
        if not endpoint.verify:
            warnings.simplefilter("ignore", InsecureRequestWarning)
        tls = {"ssl_context": _tls_context(endpoint, credentials), "server_hostname": endpoint.server_name}
        adapter = pooled_adapter()
        adapter.init_poolmanager(1, 2 * WORKERS, False, **tls)
        proxy = endpoint.proxy or select_proxy(self._url, get_environ_proxies(self._url))
        if proxy:
            self._pool = adapter.proxy_manager_for(proxy if "://" in proxy else f"http://{proxy}", **tls)
        else:
            self._pool = adapter.poolmanager

    def send(self, method: str, target: str, body: bytes | None, headers: dict[str, str]) -> Reply:
        from urllib3 import Timeout, exceptions

        try:
            reply = self._pool.request(
                method,
                self._url + target,
                body=body,
                headers=self._headers | headers,
                retries=False,
                redirect=False,
                timeout=Timeout(connect=_CONNECT_TIMEOUT, read=_READ_TIMEOUT),
            )
        except exceptions.HTTPError as error:
            if isinstance(error, exceptions.ReadTimeoutError):  # the idle connections may lead to the same dead machine
                self._pool.clear()
            untrusted = any(isinstance(cause, ssl.SSLCertVerificationError) for cause in error.args)
            raise NoReply(str(error), untrusted or isinstance(error, ValueError)) from error
        wait = reply.headers.get("Retry-After", "")
        return Reply(reply.status, reply.data, int(wait) if wait.isdecimal() else 0)


def _authorization(credentials: Credentials) -> dict[str, str]:
    if credentials.token:
        token = credentials.token.strip()
        if not (token.isascii() and token.isprintable()):  # the library's own error would quote it
            raise KopsError("The API token holds a line break or another character that no token has. Correct it.")
        return {"Authorization": f"Bearer {token}"}
    if credentials.username:
        pair = f"{credentials.username}:{credentials.password or ''}"
        return {"Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}"}
    return {}


def _tls_context(endpoint: Endpoint, credentials: Credentials) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if not endpoint.verify:
            context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        elif endpoint.ca:
            context.load_verify_locations(cadata=endpoint.ca)
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # a cluster's CA may be an intermediate one
        else:
            context.load_default_certs()
        if credentials.certificate:
            # The ssl module reads keys from files only. This one has mode 0600.
            with tempfile.NamedTemporaryFile("w") as file:
                file.write(f"{credentials.certificate}\n{credentials.private_key or ''}")
                file.flush()
                context.load_cert_chain(file.name, password="")
    except (ssl.SSLError, ValueError, TypeError) as error:
        raise KopsError(f"Failed to load the CA, client certificate or key for {endpoint.url}: {error}") from error
    return context


def checked_url(given: str, option: str) -> str:
    url = given if "://" in given else f"https://{given}"
    try:
        parts = urlsplit(url)
        if parts.scheme == "https" and parts.hostname and parts.port != 0 and not (parts.query or parts.username):
            return url.rstrip("/")
    except ValueError:
        pass
    raise Refused([Problem(option, "is no HTTPS address; give one such as https://127.0.0.1:8443")])
