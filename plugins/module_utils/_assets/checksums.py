"""Finding the checksum that is published for a release file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from .._common.concurrency import Memo
from .._common.errors import KopsError
from .._sessions.http import Http
from .cache import DownloadCache

# What these publish under a version stays as it is. Any other server's files may be replaced.
_OFFICIAL = ("https://dl.k8s.io/release/", "https://artifacts.k8s.io/binaries/", "https://github.com/")
_LINE = re.compile(r"^([0-9a-fA-F]{64})(?:[ \t]+\*?(\S+))?\s*$", re.MULTILINE)


class Checksums:
    def __init__(self, http: Http, cache: DownloadCache) -> None:
        self._http = http
        self._cache = cache
        self._listing = Memo(self._read)

    def _read(self, url: str) -> bytes | None:
        return self._cache.get(url, _lines) if url.startswith(_OFFICIAL) else self._http.get(url)

    def find(self, download_urls: Sequence[str]) -> str:
        """As with kOps, a file that is downloaded from a mirror gets its checksum from there too."""
        failures = []
        for source in download_urls:
            for listing in _listings(source):
                try:
                    if (content := self._listing(listing)) is not None:
                        return _checksum_of(source, content)
                    failures.append(f"{listing} does not exist")
                except KopsError as error:
                    failures.append(str(error))
        raise KopsError(
            f"Found no checksum for {download_urls[0]}. Check that this version exists, and that kops_assets has "
            f"copied the file to a mirror, with its .sha256 beside it. ({'; '.join(failures)})"
        )


def _listings(url: str) -> Iterator[str]:
    if url.startswith("https://github.com/opencontainers/runc/"):
        yield url.rpartition("/")[0] + "/runc.sha256sum"
    elif url.startswith("https://github.com/containerd/"):
        yield url + ".sha256sum"
    else:
        yield url + ".sha256"
        yield url + ".sha256sum"
        if "/opencontainers/runc/" in url:  # a mirror that holds the release as it was published
            yield url.rpartition("/")[0] + "/runc.sha256sum"


def _lines(content: bytes) -> list[tuple[str, str]]:
    if not (lines := _LINE.findall(content.decode("latin-1"))):
        raise KopsError("the checksum file holds no SHA-256")
    return lines


def _checksum_of(url: str, content: bytes) -> str:
    """A listing holds the one checksum, or a line for each of several files."""
    lines, file_name = _lines(content), url.rpartition("/")[2]
    for checksum, name in lines:
        if len(lines) == 1 or name.rpartition("/")[2] == file_name:
            return checksum
    raise KopsError(f"the checksum file does not list {file_name}")
