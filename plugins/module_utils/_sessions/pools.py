"""Pools of HTTPS connections that many threads share."""

from __future__ import annotations

import functools
import threading
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import ssl

    from requests import Session
    from requests.adapters import HTTPAdapter

S = TypeVar("S", bound="Session")

# For each host. At 50 ms a call, that is as many as one core can keep busy.
CONNECTIONS = 48


def loading_authorities_once(context: ssl.SSLContext) -> ssl.SSLContext:
    """urllib3 loads the CA bundle for each connection. That is slow, and two loads at once corrupt OpenSSL."""
    load_once, lock = functools.cache(context.load_verify_locations), threading.Lock()

    def load(*places: Any, **named_places: Any) -> None:
        with lock:
            load_once(*places, **named_places)

    context.load_verify_locations = load  # type: ignore[method-assign]
    return context


def pooled(session: S, **options: Any) -> S:
    """Fits out a session of `requests`. `options` are those of its adapter."""
    adapter = pooled_adapter(**options)
    for scheme in ("https://", "http://"):
        session.mount(scheme, adapter)
    return session


def pooled_adapter(**options: Any) -> HTTPAdapter:
    """Connections that trust the same authorities share a TLS context."""
    from requests.adapters import HTTPAdapter
    from urllib3.connection import HTTPConnection
    from urllib3.util.ssl_ import create_urllib3_context

    contexts: dict[object, ssl.SSLContext] = {}
    no_delay, lock = HTTPConnection.default_socket_options, threading.Lock()

    class Adapter(HTTPAdapter):
        def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
            host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
            if not verify or cert:
                return host, pool
            if verify not in contexts:
                contexts.setdefault(verify, loading_authorities_once(create_urllib3_context()))
            return host, {**pool, "ssl_context": contexts[verify]}

        def proxy_manager_for(self, proxy: str, **settings: Any) -> Any:
            """Behind a proxy urllib3 leaves Nagle's algorithm on, which holds up each request's body by about 40 ms."""
            with lock:  # or the first requests would each make a pool
                return super().proxy_manager_for(proxy, socket_options=no_delay, **settings)

    return Adapter(pool_maxsize=CONNECTIONS, **options)
