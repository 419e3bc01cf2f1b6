"""A kOps channel: the document that recommends images and Kubernetes versions."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urljoin

from .._assets.catalog import FILL_THE_MIRROR, in_repository
from .._common import yaml_text
from .._common.concurrency import Memo
from .._common.data import Json, dig
from .._common.errors import CloudError, Problem, Refused
from .cluster import Cluster, version_tuple

DEFAULT_CHANNEL = "stable"

_KOPS_SOURCE = "https://raw.githubusercontent.com/kubernetes/kops/"
_BASE_URL = f"{_KOPS_SOURCE}master/channels/"
_CONDITION = re.compile(r"([<>=!]*)\s*(\d\S*)")
_COMPARISONS = {
    "": operator.eq,
    "=": operator.eq,
    "==": operator.eq,
    "!": operator.ne,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def _rank(version: str) -> tuple[Any, ...]:
    """Sorts as semantic versions do: a pre-release comes before its release."""
    pre_release = re.search(r"\d\.\d+\.\d+-([\w.-]+)", version)
    parts = pre_release[1].split(".") if pre_release else []
    return *version_tuple(version), not parts, [(0, int(part)) if part.isdigit() else (1, part) for part in parts]


def is_full_version(text: str) -> bool:
    return bool(re.fullmatch(r"\d{1,4}\.\d{1,4}\.\d{1,4}([-+][\w.+-]+)?", text))


def newest(*versions: str | None) -> str:
    return max(filter(None, versions), key=_rank)


def in_range(version: str, conditions: str) -> bool:
    """For a range such as `>=1.31.0 <1.33.0 || >=1.35.0`. An empty range holds every version."""
    return any(
        all(
            sign in _COMPARISONS and _COMPARISONS[sign](_rank(version), _rank(bound))
            for sign, bound in _CONDITION.findall(alternative)
        )
        for alternative in conditions.split("||")
    )


class Channel:
    """`location` is a name such as `stable`, a URL of any scheme that `read` knows, or `none`.

    With a `repository`, one of kOps's own channels is read from that mirror.
    """

    def __init__(
        self, location: str | None, read: Callable[[str], bytes | None], repository: str | None = None
    ) -> None:
        self.location = location or DEFAULT_CHANNEL
        self._read = Memo(read)
        self._mirrored: Memo[str, Channel] = Memo(lambda mirror: Channel(location, read, mirror))
        self._repository = repository
        self._loaded = Memo(self._load)

    def for_cluster(self, cluster: Cluster) -> Channel:
        """Returns the channel as this cluster reads it, which may be from its mirror."""
        repository = cluster.get("assets.fileRepository")
        return self._mirrored(repository) if repository else self

    @property
    def _source(self) -> str | None:
        return None if self.location == "none" else urljoin(_BASE_URL, self.location)

    @property
    def public_url(self) -> str | None:
        """It is None for a channel that the user hosts."""
        return self._source if (self._source or "").startswith(_KOPS_SOURCE) else None

    @property
    def url(self) -> str | None:
        return (self.public_url and in_repository(self._repository, self.public_url)) or self._source

    @property
    def content(self) -> bytes:
        """It is refused unless it is a channel."""
        if not self.url:
            return b""
        self._loaded(self.url)
        return self._read(self.url) or b""

    @property
    def _spec(self) -> Json:
        return self._loaded(self.url) if self.url else {}

    def _load(self, url: str) -> Json:
        remedy = "Use stable, alpha, none or a channel's URL." if url == self._source else FILL_THE_MIRROR
        try:
            content = self._read(url)
        except CloudError as error:
            # A bucket answers 403 for a missing file unless it may be listed.
            if url == self._source or error.status != 403:
                raise
            raise Refused([Problem("spec.channel", f"{error}. {remedy}")]) from error
        try:
            document = yaml_text.load(content or b"")
        except ValueError:
            document = None
        if not isinstance(document, dict):
            cause = "does not exist" if content is None else "is not a channel"
            raise Refused([Problem("spec.channel", f"{url} {cause}. {remedy}")])
        return document.get("spec") or {}

    def _entries(self, section: str, range_key: str, version: str) -> list[Json]:
        return [entry for entry in dig(self._spec, section, ()) if in_range(version, entry.get(range_key, ""))]

    def image(self, cloud: str, kubernetes_version: str, architecture: str) -> str | None:
        for image in self._entries("images", "kubernetesVersion", kubernetes_version):
            if image.get("providerID") == cloud and image.get("architectureID", architecture) == architecture:
                return str(image["name"])
        return None

    def kubernetes_version(self, kops_version: str) -> str | None:
        """The one that it recommends for new clusters."""
        entries = self._entries("kopsVersions", "range", kops_version)
        return entries[0].get("kubernetesVersion") if entries else None

    def recommended_kubernetes(self, version: str) -> str | None:
        """For a cluster on `version`. It may be an older one, or of another minor version."""
        return self._recommended("kubernetesVersions", version)

    def recommended_kops(self, version: str) -> str | None:
        return self._recommended("kopsVersions", version)

    def _recommended(self, section: str, version: str) -> str | None:
        entries = self._entries(section, "range", version)
        recommended = str(entries[0].get("recommendedVersion")).removeprefix("v") if entries else ""
        return recommended if is_full_version(recommended) else None
