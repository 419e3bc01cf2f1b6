"""Asking a container registry for the digest behind a tag, by the OCI distribution API."""

from __future__ import annotations

import base64
import hashlib
import json
import os
import re
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlencode, urlsplit

from .._common.concurrency import Memo
from .._common.errors import CloudError, KopsError
from .._sessions.http import Http

if TYPE_CHECKING:
    import requests

_DOCKER_HUB = "index.docker.io"
_LOOPBACK = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?")
_DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
# With the indexes among them, the digest holds for every architecture.
_MANIFEST_TYPES = (
    "application/vnd.oci.image.index.v1+json",
    "application/vnd.docker.distribution.manifest.list.v2+json",
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
)
_HELPER_TIMEOUT = 30


def split_image(name: str) -> tuple[str, str, str]:
    """The registry, repository and tag, with Docker's defaults. A digest takes the tag's place."""
    name, _at, digest = name.partition("@")
    host, _slash, path = name.partition("/")
    if not path or not ("." in host or ":" in host or host == "localhost"):
        host, path = _DOCKER_HUB, name
    repository, _colon, tag = path.partition(":")
    if host in ("docker.io", _DOCKER_HUB):
        host, repository = _DOCKER_HUB, repository if "/" in repository else f"library/{repository}"
    return host, repository, digest or tag or "latest"


class Registries:
    def __init__(self, http: Http, environ: Mapping[str, str]) -> None:
        self._http = http
        self._environ = environ
        self._login = Memo(self._find_login)
        # By the image's name.
        self.digests = Memo(self.current_digest)

    def current_digest(self, name: str) -> str:
        host, repository, tag = split_image(name)
        url = f"{'http' if _LOOPBACK.fullmatch(host) else 'https'}://{host}/v2/{repository}/manifests/{tag}"
        headers = {"Accept": ",".join(_MANIFEST_TYPES)}
        # Docker Hub counts a GET as a pull, and a HEAD not.
        reply = self._http.request("HEAD", url, headers)
        if reply.status_code == 401:
            url = reply.url
            headers |= self._authorization(reply, repository)
            reply = self._http.request("HEAD", url, headers)
        if reply.ok and _DIGEST.fullmatch(digest := reply.headers.get("Docker-Content-Digest", "")):
            return digest
        if reply.ok or reply.status_code == 405:
            reply = self._http.request("GET", url, headers)
        if not reply.ok or not reply.headers.get("Content-Type", "").startswith(_MANIFEST_TYPES):
            status = reply.status_code
            raise CloudError(f"{host} gave no manifest for it: {status} {reply.reason}.", status=status)
        return f"sha256:{hashlib.sha256(reply.content).hexdigest()}"

    def _authorization(self, refusal: requests.Response, repository: str) -> dict[str, str]:
        """Answers the challenge, with the login for the host that made it."""
        registry = urlsplit(refusal.url)
        login = self._login(registry.netloc)
        basic = {"Authorization": f"Basic {login}"} if login else {}
        scheme, _space, rest = refusal.headers.get("WWW-Authenticate", "").partition(" ")
        if scheme.lower() != "bearer":
            return basic
        challenge = {"scope": f"repository:{repository}:pull"} | dict(re.findall(r'(\w+)="([^"]*)"', rest))
        realm = challenge.get("realm", "")
        if not realm.startswith(("https://", f"{registry.scheme}://")):
            raise KopsError(f"{registry.netloc} names no safe address for its tokens.")
        query = urlencode({key: challenge[key] for key in ("service", "scope") if key in challenge})
        reply = self._http.request("GET", f"{realm}{'&' if '?' in realm else '?'}{query}", basic)
        try:
            answer = reply.json()
            return {"Authorization": f"Bearer {answer.get('token') or answer['access_token']}"}
        except (ValueError, KeyError) as error:
            raise KopsError(f"{registry.netloc} gave no token: {reply.status_code} {reply.reason}.") from error

    def _find_login(self, host: str) -> str | None:
        """`user:password` in Base64, as `docker login` left it."""
        path = Path(self._environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker"), "config.json")
        try:
            config = json.loads(path.read_bytes())
        except (FileNotFoundError, PermissionError):
            return None
        except (OSError, ValueError) as error:
            raise KopsError(f"Failed to read {path}: {error}") from error
        if helper := config.get("credHelpers", {}).get(host) or config.get("credsStore"):
            return self._ask_helper(helper, f"https://{host}/v1/" if host == _DOCKER_HUB else host)
        for server, entry in config.get("auths", {}).items():
            if server.split("://")[-1].partition("/")[0] == host:
                return entry.get("auth") or _encoded(entry.get("username"), entry.get("password"))
        return None

    def _ask_helper(self, helper: str, server: str) -> str | None:
        """A helper that has no login, or is missing, leaves the anonymous way open."""
        try:
            answer = subprocess.run(
                [f"docker-credential-{helper}", "get"],
                input=server.encode(),
                capture_output=True,
                check=True,
                timeout=_HELPER_TIMEOUT,
                env=self._environ or None,
            )
            login = json.loads(answer.stdout)
        except (OSError, subprocess.SubprocessError, ValueError):
            return None
        return _encoded(login.get("Username"), login.get("Secret"))


def _encoded(user: str | None, password: str | None) -> str | None:
    return base64.b64encode(f"{user}:{password}".encode()).decode() if user and password else None
