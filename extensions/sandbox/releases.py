"""Release hosts and container registries. What kOps has no checksum of gets a made-up one, the same on each run."""

from __future__ import annotations

import functools
import hashlib
import json
import re
from pathlib import Path

import yaml

from .messages import Request, Response, json_response, text_response

KUBERNETES_VERSIONS = ("1.36.1", "1.35.5", "1.34.8", "1.33.12", "1.32.13", "1.31.14")
_ARCHITECTURES = ("amd64", "arm64")
_IMAGES = {
    "aws": "099720109477/ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-{}-server-20260101",
    "gce": "ubuntu-os-cloud/ubuntu-2404-noble-{}-v20260101",
    "openstack": "ubuntu-24.04-{}",
}
_IMAGE_INDEX = "application/vnd.oci.image.index.v1+json"


@functools.cache
def _built_into_kops() -> dict[str, str]:
    """By the path of a file's URL. tools/generate_checksums.py writes the table."""
    return dict(json.loads(Path(__file__).with_name("checksums.json").read_text()))


def _checksum(url: str) -> str:
    """kops asks no server for these, so another answer would outdate the instances of a cluster that it made."""
    # A mirror keeps a file's path, below its own.
    known = (checksum for path, checksum in _built_into_kops().items() if url.endswith(path))
    return next(known, None) or hashlib.sha256(url.encode()).hexdigest()


def _channel() -> str:
    images = [
        {"name": name.format(arch), "providerID": cloud, "architectureID": arch, "kubernetesVersion": ">=1.31.0"}
        for cloud, name in _IMAGES.items()
        for arch in _ARCHITECTURES
    ]
    versions = [
        {"range": f">={first}", "recommendedVersion": version, "requiredVersion": first}
        for version in KUBERNETES_VERSIONS
        for first in [version.rpartition(".")[0] + ".0"]
    ]
    kops = {"range": ">=1.36.0-alpha.1", "recommendedVersion": "1.36.2", "kubernetesVersion": KUBERNETES_VERSIONS[1]}
    return yaml.safe_dump({"spec": {"images": images, "kubernetesVersions": versions, "kopsVersions": [kops]}})


def _image_index(image: str) -> Response:
    index = {"schemaVersion": 2, "mediaType": _IMAGE_INDEX, "manifests": [], "annotations": {"image": image}}
    text = json.dumps(index)
    headers = {"content-type": _IMAGE_INDEX, "docker-content-digest": f"sha256:{_checksum(text)}"}
    return Response(200, text.encode(), headers)


def answer(request: Request) -> Response:
    url = f"https://{request.host}{request.path}"
    folder, _slash, name = url.rpartition("/")
    if request.path == "/v2/":
        return json_response({})
    if re.fullmatch(r"/v2/.+/manifests/[^/]+", request.path):
        return _image_index(url)
    if re.search(r"/channels/(stable|alpha)$", url):
        return text_response(_channel())
    if name == "runc.sha256sum":
        return text_response("".join(f"{_checksum(f'{folder}/runc.{arch}')}  runc.{arch}\n" for arch in _ARCHITECTURES))
    file, _dot, suffix = name.rpartition(".")
    if suffix == "sha256sum":
        return text_response(f"{_checksum(f'{folder}/{file}')}  {file}\n")
    if suffix == "sha256" and not re.search("/(containerd|runc)/", url):  # these two publish only the other kind
        return text_response(_checksum(f"{folder}/{file}") + "\n")
    return text_response(f"The sandbox has nothing at {url}, and does not reach the internet.", 404)
