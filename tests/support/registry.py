"""Real container registries on the loopback interface, and images to put into them."""

import contextlib
import gzip
import hashlib
import json
import shutil
import socket
import subprocess

import pytest
import requests

from .sandbox import eventually

INDEX = "application/vnd.oci.image.index.v1+json"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def _command(program, address, folder):
    path = shutil.which(program)
    if program == "crane":
        return [
            path or pytest.fail("crane is not on PATH; `make test` installs it"),
            "registry",
            "serve",
            "--address",
            address,
        ]
    settings = {"version": "0.1", "storage": {"filesystem": {"rootdirectory": str(folder)}}, "http": {"addr": address}}
    (folder / "config.yml").write_text(json.dumps(settings))
    return [path or pytest.skip("Debian's package docker-registry is not installed"), "serve", folder / "config.yml"]


@contextlib.contextmanager
def registry(program, folder):
    """`program` is crane, which has a registry built in, or docker-registry, which is CNCF Distribution."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    found = Registry(f"127.0.0.1:{port}")

    def listens():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    command = _command(program, found.host, folder)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(listens)
            yield found
        finally:
            server.kill()


class Registry:
    def __init__(self, host):
        self.host = host
        self._session = requests.Session()
        self._session.trust_env = False

    def _send(self, method, path, **more):
        reply = self._session.request(method, requests.compat.urljoin(f"http://{self.host}/v2/", path), **more)
        reply.raise_for_status()
        return reply

    def _push_blob(self, repository, kind, content):
        upload = self._send("POST", f"{repository}/blobs/uploads/").headers["Location"]
        self._send("PUT", upload, params={"digest": digest_of(content)}, data=content)
        return {"mediaType": kind, "digest": digest_of(content), "size": len(content)}

    def _push_manifest(self, repository, kind, fields, tag=None):
        content = json.dumps({"schemaVersion": 2, "mediaType": kind, **fields}).encode()
        reference = tag or digest_of(content)
        self._send("PUT", f"{repository}/manifests/{reference}", data=content, headers={"Content-Type": kind})
        return {"mediaType": kind, "digest": digest_of(content), "size": len(content)}

    def push(self, repository, tag, text):
        """An image for two architectures, whose layers hold the text. Returns its digest."""
        manifests = []
        for architecture in ("amd64", "arm64"):
            platform = {"os": "linux", "architecture": architecture}
            layer = gzip.compress(f"{text} on {architecture}".encode(), mtime=0)
            config = json.dumps(platform).encode()
            fields = {
                "config": self._push_blob(repository, "application/vnd.oci.image.config.v1+json", config),
                "layers": [self._push_blob(repository, "application/vnd.oci.image.layer.v1.tar+gzip", layer)],
            }
            manifests.append(self._push_manifest(repository, MANIFEST, fields) | {"platform": platform})
        return self._push_manifest(repository, INDEX, {"manifests": manifests}, tag)["digest"]

    def layers(self, repository, reference):
        """The texts of all architectures."""

        def manifest(reference):
            return self._send(
                "GET", f"{repository}/manifests/{reference}", headers={"Accept": f"{INDEX},{MANIFEST}"}
            ).json()

        digests = [manifest(each["digest"])["layers"][0]["digest"] for each in manifest(reference)["manifests"]]
        return [gzip.decompress(self._send("GET", f"{repository}/blobs/{each}").content).decode() for each in digests]
