"""What Google offers. Any project, image, and well-formed region, zone or machine type is made up on demand."""

from __future__ import annotations

import re

from ...emulation import Json
from ..discovery import invalid
from ..iam import default_account
from ..wire import project_number
from .links import ROOT, in_project, last, project_of, scope_of

COLLECTIONS = ("projects", "regions", "zones", "machineTypes", "diskTypes", "images")
LISTED_REGIONS = ("asia-east1", "europe-west1", "europe-west4", "us-central1", "us-east1", "us-east4", "us-west1")
ZONE_LETTERS = "abcdf"
_SCOPE = re.compile(rf"global|regions/[a-z]+-[a-z]+\d+|zones/[a-z]+-[a-z]+\d+-[{ZONE_LETTERS}]")
_MEGABYTES_PER_CPU = {"standard": 4096, "highmem": 8192, "highcpu": 1024, "highgpu": 87040, "ultramem": 24576}
_SHARED_CORE = {"e2-micro": 1024, "e2-small": 2048, "e2-medium": 4096, "f1-micro": 614, "g1-small": 1740}
_DISK_TYPES = re.compile("pd-(standard|balanced|ssd|extreme)|hyperdisk-[-a-z]+|local-ssd")


def check_scope(link: str) -> None:
    if not _SCOPE.fullmatch(scope := scope_of(link)):
        kind = scope.partition("s/")[0]
        raise invalid(kind, last(scope), f"Unknown {kind}.")


def machine_type(name: str) -> Json | None:
    if name in _SHARED_CORE:
        cpus, memory = 2, _SHARED_CORE[name]
    elif custom := re.fullmatch(r"(?:[a-z]\d[a-z]?-)?custom-(\d+)-(\d+)(-ext)?", name):
        cpus, memory = int(custom[1]), int(custom[2])
    elif (usual := re.fullmatch(r"[a-z]\d[a-z]?-([a-z]+)-(\d+)(g|-lssd|-metal)?", name)) and (
        usual[1] in _MEGABYTES_PER_CPU
    ):
        cpus, memory = int(usual[2]), int(usual[2]) * _MEGABYTES_PER_CPU[usual[1]]
    else:
        return None
    return {"guestCpus": cpus, "memoryMb": memory, "architecture": "ARM64" if re.match(r".\da-", name) else "X86_64"}


def _details(collection: str, link: str) -> Json | None:
    name = last(link)
    if collection == "projects":
        return {"id": project_number(name), "defaultServiceAccount": default_account(name)}
    check_scope(link)
    if collection == "regions":
        return {"status": "UP", "zones": [in_project(link, f"zones/{name}-{letter}") for letter in ZONE_LETTERS]}
    if collection == "zones":
        return {"status": "UP", "region": in_project(link, f"regions/{name[:-2]}")}
    if collection == "images":
        return {"status": "READY", "diskSizeGb": "10", "architecture": "ARM64" if "arm64" in name else "X86_64"}
    if collection == "diskTypes":
        return {} if _DISK_TYPES.fullmatch(name) else None
    return machine_type(name)


def offered(collection: str, link: str) -> Json | None:
    if (details := _details(collection, link)) is None:
        return None
    if collection == "images":
        link = f"{ROOT}projects/{project_of(link)}/global/images/{last(link)}"
    return {"kind": f"compute#{collection[:-1]}", "name": last(link), "selfLink": link, **details}
