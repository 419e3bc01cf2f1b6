"""Answering the builders' questions from registries, release hosts and the cluster's stored files."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from .._common.concurrency import Memo
from .._common.errors import KopsError
from .._common.log import log
from .._sessions.http import Http
from .cache import DownloadCache
from .checksums import Checksums
from .registry import Registries

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

_PINNED_IMAGE = re.compile(r"(?<![\w./:-])([\w./:-]+)@(sha256:[0-9a-f]{64})")


class Question(Hashable, Protocol[T_co]):
    def answer(self, sources: Sources) -> T_co: ...


class Asker(Protocol):
    answers: dict[Question[Any], Any]
    # Each with the stand-in that the builder went on with.
    unanswered: dict[Question[Any], Any]


@dataclass
class Sources:
    http: Http
    registries: Registries
    # Give one only if `http` reaches the real release hosts.
    cache_folder: Path | None = None
    # This reads the cluster's generated files whose paths begin with one of the arguments.
    stored: Callable[..., Iterable[bytes]] = lambda *prefixes: ()
    # The sandbox has no copy of kOps's release files.
    sandboxed: bool = False

    def __post_init__(self) -> None:
        self._cache = DownloadCache(self.http, self.cache_folder)
        self.checksums = Checksums(self.http, self._cache)
        self._answers: Memo[Question[Any], Any] = Memo(lambda question: question.answer(self))

    def start(self, asker: Asker) -> None:
        """Starts to fetch the answers to the open questions, all at once."""
        for question in asker.unanswered:
            self._answers.start(question)

    def settle(self, asker: Asker, build: Callable[[], T]) -> T:
        """Runs a pure builder until it has gone by the true answer to every question that it asks."""
        self._answer(asker)
        while True:
            result = build()
            if self._answer(asker):
                return result

    def _answer(self, asker: Asker) -> bool:
        """Returns whether all the stand-ins were right."""
        self.start(asker)
        answers = {question: self._answers(question) for question in asker.unanswered}
        were_right = answers == asker.unanswered
        asker.answers |= answers
        asker.unanswered.clear()
        return were_right

    def download(self, url: str, check: Callable[[bytes], object] = bool) -> bytes:
        """Returns a file that never changes. `check` raises KopsError for wrong content, which is then not cached."""
        if (content := self._cache.get(url, check)) is None:
            raise KopsError(f"Failed to read {url}: there is no such file.")
        return content

    @functools.cached_property
    def digests_in_use(self) -> dict[str, str]:
        files = self.stored("cluster-completed.spec", "manifests/", "addons/")
        lines = (line for data in files for line in data.splitlines() if b"@sha256:" in line)
        return dict(pin for line in lines for pin in _PINNED_IMAGE.findall(line.decode("latin-1")))


@dataclass(frozen=True)
class Checksum:
    urls: tuple[str, ...]

    def answer(self, sources: Sources) -> str:
        return sources.checksums.find(self.urls)


@dataclass(frozen=True)
class Digest:
    image: str

    def answer(self, sources: Sources) -> str:
        try:
            return f"{self.image}@{sources.registries.digests(self.image)}"
        except KopsError as error:
            digest = sources.digests_in_use.get(self.image)
            outcome = "keeps the digest that the cluster already uses" if digest else "goes by its tag alone"
            log.warning("The image %s %s. %s", self.image, outcome, error)
            return f"{self.image}@{digest}" if digest else self.image
