"""The one adapter to google-auth: credentials, and Google's REST conventions for paging, retries and errors."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._common.data import Json, dig, without_none
from .._common.errors import CloudError, KopsError, Problem, Refused
from .._common.libraries import load_library
from .._common.log import log
from .._common.retries import UNANSWERED, persevere, unless_missing
from .deadlines import timeouts
from .pools import pooled
from .sign_in import SignInLock

if TYPE_CHECKING:
    import requests

_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
# Waiting on an operation holds a request for up to two minutes.
_REPLY_TIMEOUT = 150
_TRANSIENT = (0, 408, 429, 500, 502, 503, 504)
# Compute reports throttling as a 403.
_THROTTLED = ("rateLimitExceeded", "userRateLimitExceeded")
# These pass as well, whatever their status says (terraform-provider-google, error_retry_predicates.go).
_TOO_MANY_OPERATIONS = "CONCURRENT_OPERATIONS_QUOTA_EXCEEDED"
_BUSY = (_TOO_MANY_OPERATIONS, "operationInProgress")
_QUOTA_OF_A_MINUTE = re.compile(r"Quota exceeded for quota metric .* and limit '[^']* per minute")


@dataclass(frozen=True)
class GoogleOptions:
    service_account_file: str | None = None
    service_account_contents: str | None = field(default=None, repr=False)
    access_token: str | None = field(default=None, repr=False)
    impersonate_service_account: str | None = None


def credentials(options: GoogleOptions) -> Any:
    source = _own_credentials(options)
    if not options.impersonate_service_account:
        return source
    from google.auth import impersonated_credentials

    *delegates, target = options.impersonate_service_account.split(",")
    chain = [f"projects/-/serviceAccounts/{delegate}" for delegate in delegates]
    return impersonated_credentials.Credentials(source, target, _SCOPES, chain or None)


def _own_credentials(options: GoogleOptions) -> Any:
    import google.auth
    from google.auth.exceptions import GoogleAuthError

    if options.access_token:
        from google.oauth2.credentials import Credentials

        return Credentials(options.access_token)
    contents, path = options.service_account_contents, options.service_account_file
    if contents or path:
        from google.oauth2 import service_account

        try:
            key = json.loads(contents or Path(path or "").read_text())
            return service_account.Credentials.from_service_account_info(dict(key), scopes=_SCOPES)
        except (OSError, TypeError, ValueError, GoogleAuthError) as error:
            # The library's message may quote the key.
            cause = f"cannot be read ({error.strerror})" if isinstance(error, OSError) else "holds no valid key"
            option = "gcp.service_account_contents" if contents else "gcp.service_account_file"
            raise Refused([Problem(option, f"{cause}; give the JSON key of a service account")]) from None
    try:
        return google.auth.default(_SCOPES)[0]
    except GoogleAuthError as error:
        remedy = "Set gcp.service_account_file, or GOOGLE_APPLICATION_CREDENTIALS."
        raise KopsError(f"No Google credentials could be loaded: {error.args[0]} {remedy}") from None


def _is_refusal(error: Exception) -> bool:
    from google.auth.exceptions import RefreshError

    return not error.retryable if isinstance(error, RefreshError) else isinstance(error, KopsError)


def _refusal(what: str, reply: requests.Response) -> CloudError:
    try:
        error = reply.json()["error"]
        message, code = error["message"], (error.get("errors") or [{}])[0].get("reason") or error.get("status", "")
        if any(detail.get("reason") == _TOO_MANY_OPERATIONS for detail in error.get("details", ())):
            code = _TOO_MANY_OPERATIONS
    except (ValueError, KeyError, TypeError):  # downloads and proxies answer in plain text
        message, code = reply.text[:300] or reply.reason, ""
    return CloudError(f"{what}: {reply.status_code} {code}: {message}", code, reply.status_code)


def _is_passing(error: CloudError) -> bool:
    is_throttled = error.code in (*_THROTTLED, *_BUSY) or _QUOTA_OF_A_MINUTE.search(str(error))
    return error.status in _TRANSIENT or bool(is_throttled)


class GoogleSession:
    """Every request may be sent twice, so a write must carry a request ID or a precondition, or expect a 409."""

    def __init__(self, options: GoogleOptions) -> None:
        # Of the cluster that the task is about, if that runs on GCE. Its files' access lists depend on it.
        self.cluster_project: str | None = None
        self._options = options
        self._session: Any = None
        self._sign_in = SignInLock(_is_refusal)

    def _authorised(self) -> Any:
        """Credentials are loaded at the first call. Without the lock, every thread would fetch a token of its own."""
        from google.auth.transport.requests import AuthorizedSession, Request
        from requests import Session

        with self._sign_in.held():
            if self._session is None:
                self._session = pooled(AuthorizedSession(credentials(self._options)))
            if not self._session.credentials.valid:
                self._session.credentials.refresh(Request(pooled(Session())))
            return self._session

    def caller(self) -> str | None:
        """The account's address. A bare token does not tell it, and a person's credentials do in their ID token."""
        from google.auth import jwt

        signed_in = self._session.credentials if self._session else None
        if token := getattr(signed_in, "id_token", None):
            return dig(jwt.decode(token, verify=False), "email")  # type: ignore[no-any-return]
        return getattr(signed_in, "service_account_email", None)

    def request(self, method: str, url: str, query: Json | None = None, **content: Any) -> requests.Response:
        """`content` holds `json`, or `data` and `headers`. Parameters that are None are left out."""
        return persevere(
            lambda: self._send(method, url, params=without_none(query or {}), **content),
            _is_passing,
            unanswered=UNANSWERED,
        )

    def _send(self, method: str, url: str, **arguments: Any) -> requests.Response:
        load_library("google.auth.transport.requests")
        import requests
        from google.auth.exceptions import GoogleAuthError, TransportError

        what = f"{method} {url.removeprefix('https://')}"
        log.debug("%s", what)
        timeout = timeouts(_REPLY_TIMEOUT)
        try:
            reply: requests.Response = self._authorised().request(method, url, timeout=timeout, **arguments)
        except (requests.RequestException, TransportError) as error:
            raise CloudError(f"{what}: {error}") from error
        except GoogleAuthError as error:
            message = f"Google gave no access token: {error.args[0]}. Check or renew the credentials."
            raise CloudError(message, "unauthenticated", 503 if error.retryable else 401) from error
        if not reply.ok:
            raise _refusal(what, reply)
        return reply

    def call(self, method: str, url: str, body: Json | None = None, /, **query: Any) -> Json:
        return dict(json.loads(self.request(method, url, query, json=body).content or "{}"))

    def optional(self, method: str, url: str, /, **query: Any) -> Json | None:
        return unless_missing(lambda: self.call(method, url, **query))

    def pages(self, url: str, method: str = "GET", /, **query: Any) -> Iterator[Json]:
        """A page may be empty and still have a successor."""
        page = self.call(method, url, **query)
        yield page
        while token := page.get("nextPageToken"):
            page = self.call(method, url, **query, pageToken=token)
            yield page

    def items(self, url: str, listing: str = "items", method: str = "GET", /, **query: Any) -> list[Any]:
        return [item for page in self.pages(url, method, **query) for item in dig(page, listing, ())]
