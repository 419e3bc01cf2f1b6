"""A resource's link is its identity: ROOT + projects/P/{global, regions/R or zones/Z}/COLLECTION/NAME."""

from __future__ import annotations

import re

ROOT = "https://www.googleapis.com/compute/v1/"
_PARTIAL = re.compile(
    r"(?:https://(?:www|compute)\.googleapis\.com/compute/\w+)?/?(?:(?:projects/)?(?P<project>[^/]+)/)??"
    r"(?P<rest>(?:global|(?:regions|zones)/[^/]+)/\w+/(?:family/)?[^/]+)"
)


def last(link: str) -> str:
    return link.rpartition("/")[2]


def parent(link: str) -> str:
    return link.rpartition("/")[0]


def project_of(link: str) -> str:
    return link.removeprefix(ROOT).split("/")[1]


def collection_of(link: str) -> str:
    return last(parent(link.replace("/images/family/", "/images/")))


def scope_of(link: str) -> str:
    """Such as global or zones/us-central1-a."""
    parts = link.removeprefix(ROOT).split("/")
    return "global" if parts[2] == "global" else "/".join(parts[2:4])


def region_of(link: str) -> str:
    kind, _slash, name = scope_of(link).partition("/")
    return name.rpartition("-")[0] if kind == "zones" else name


def in_project(link: str, path: str) -> str:
    return f"{ROOT}projects/{project_of(link)}/{path}"


def beside(link: str, collection: str, name: str) -> str:
    return in_project(link, f"{scope_of(link)}/{collection}/{name}")


def completed(reference: str, holder: str) -> str | None:
    """A reference may leave out the host and the project."""
    match = _PARTIAL.fullmatch(reference)
    return match and f"{ROOT}projects/{match['project'] or project_of(holder)}/{match['rest']}"
