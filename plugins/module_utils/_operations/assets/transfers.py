"""Bringing one file or image into a mirror. Each can tell whether it is needed, without a write."""

from __future__ import annotations

import hashlib
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from ..._assets.crane import Crane
from ..._assets.mirrored import File, Image
from ..._assets.registry import Registries
from ..._common.errors import KopsError
from ..._common.log import log
from ..._common.retries import unless_missing
from ..._sessions.http import Http
from ..._store.file_repository import FileRepository


@dataclass(frozen=True)
class FileTransfer:
    asset: File
    repository: FileRepository
    path: str

    @property
    def _checksum_path(self) -> str:
        return f"{self.path}.{self.asset.algorithm}"

    def is_needed(self) -> bool:
        if not self.repository.has(self.path):
            return True
        noted = (self.repository.read(self._checksum_path) or b"").decode("utf-8-sig", "replace")
        return noted.lower().split()[:1] != [self.asset.checksum]

    def with_stand_in(self) -> FileTransfer:
        """The sandbox has checksums of the release files, but not the files."""
        content = self.asset.content or f"This stands in for {self.asset.source}.\n".encode()
        return replace(self, asset=replace(self.asset, content=content))

    def run(self, http: Http) -> None:
        """Only a verified file is published. Its checksum comes last, so it marks a finished copy."""
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "file")
            if self.asset.content is None:
                self._download(http, file)
            else:
                file.write_bytes(self.asset.content)
            self.repository.put(self.path, file)
            file.write_text(self.asset.checksum)
            self.repository.put(self._checksum_path, file)

    def _download(self, http: Http, file: Path) -> None:
        failures = []
        for url in self.asset.sources:
            try:
                http.save(url, file)
            except KopsError as error:
                failures.append(str(error))
                continue
            if (found := _checksum(file, self.asset.algorithm)) == self.asset.checksum:
                return
            failures.append(f"{url} has the checksum {found}, but should have {self.asset.checksum}")
        raise KopsError("; ".join(failures))


def _checksum(file: Path, algorithm: str) -> str:
    digest = hashlib.new(algorithm)
    with file.open("rb") as content:
        while chunk := content.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


@dataclass(frozen=True)
class ImageTransfer:
    asset: Image
    target: str
    registries: Registries
    replaces: bool

    def is_needed(self) -> bool:
        """Clusters pin what a tag of the mirror points to, so moving one would change them at their next apply."""
        image, held = self.asset, unless_missing(lambda: self.registries.current_digest(self.target))
        if held and image.digest is None:
            log.warning("The mirror's %s was not compared with its source. %s", self.target, image.failure)
            return False
        if held and held != image.digest and not self.replaces:
            log.warning(
                "The mirror's %s differs from its source, and stays. To copy it, set replace_images.", self.target
            )
            return False
        if image.digest is None:
            raise KopsError(image.failure)
        return held != image.digest

    def run(self, crane: Crane) -> None:
        """The source goes by its digest, in case its tag moves meanwhile."""
        image = self.asset
        crane.copy(f"{image.source.partition('@')[0]}@{image.digest}", self.target)
        if (held := self.registries.current_digest(self.target)) != image.digest:
            raise KopsError(f"the mirror has changed its digest from {image.digest} to {held}")
