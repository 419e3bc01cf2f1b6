"""Listing a cluster's files and images, copying them into mirrors, and running on those alone."""

import hashlib
import json
import re
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._assets.mirrored import File
from ansible_collections.kopsible.kops.plugins.module_utils._operations.assets import listing, mirroring
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_assets,
    kops_assets_info,
    kops_cluster,
    kops_fleet_info,
    kops_rolling_update,
    kops_status_info,
)
from support.manifests import NAME, cluster
from support.registry import digest_of, registry
from support.runs import run_here

FILES = "https://kops-files.s3.amazonaws.com/mirror"
REGISTRY = "registry.example.internal/kops"
MIRRORS = {"fileRepository": FILES, "containerRegistry": REGISTRY}
SHORT_FORM = {"name": NAME, "zones": ["us-east-1a"], "set": {"assets": MIRRORS, "certManager.enabled": True}}


def succeeded(module, **options):
    result = run_here(module, **options)
    assert not result.get("failed"), result["msg"]
    return result


def sources(entries):
    return [entry["source"] for entry in entries]


@pytest.fixture
def bucket(sandbox):
    s3 = sandbox.aws("s3")
    s3.create_bucket(Bucket="kops-files")
    reading = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::kops-files/*"}
    s3.put_bucket_policy(Bucket="kops-files", Policy=json.dumps({"Version": "2012-10-17", "Statement": [reading]}))
    sandbox.writes()


def test_a_cluster_comes_up_with_every_public_host_refused(kube_sandbox, bucket):
    sandbox = kube_sandbox
    planned = succeeded(kops_assets, check_mode=True, **SHORT_FORM)
    assert planned["changed"] and planned["copied"] == planned["files"] and sandbox.writes() == []
    assert "certmanager.io" in str(planned["files"]) and "channels/stable" in str(planned["files"])
    unfilled = run_here(kops_cluster, **SHORT_FORM)
    assert "kops_assets" in unfilled["msg"] and sandbox.writes() == []

    assets = succeeded(kops_assets, **SHORT_FORM)
    assert assets["copied"] == planned["copied"] and sandbox.files() == []
    sandbox.writes()
    assert not succeeded(kops_assets, **SHORT_FORM)["changed"] and sandbox.writes() == []

    sandbox.control("faults", no_internet=True)
    assert "warnings" not in succeeded(kops_cluster, **SHORT_FORM)
    assert succeeded(kops_status_info, name=NAME, wait=True)["healthy"]
    assert not succeeded(kops_cluster, **SHORT_FORM)["changed"]
    assert not succeeded(kops_rolling_update, name=NAME)["changed"]
    succeeded(kops_fleet_info)
    assert [call for call in sandbox.control("calls") if call["fault"]] == []

    # As with kOps, the completed spec names some images by their sources, which no node reads from there.
    stored = b"\n".join(sandbox.read(path) for path in sandbox.files() if path != "cluster-completed.spec").decode()
    images = set(re.findall(r"(?:image|reference)\"?: \"?([^\s\"@,}]+:[^\s\"@,}]+)", stored, re.IGNORECASE))
    assert len(images) > 10 and images <= {image["mirror"].partition("@")[0] for image in assets["images"]}
    downloads = set(re.findall(r"([0-9a-f]{64})@(https://[^\s\"]+)", stored))
    assert downloads and downloads <= {(file["digest"][7:], file["mirror"]) for file in assets["files"]}
    assert run_here(kops_assets_info, name=NAME)["failed"]


@pytest.mark.thorough
@pytest.mark.parametrize("address", ["https://storage.googleapis.com/kops-state/m", "https://cdn.example.test/m"])
def test_other_places_for_files(sandbox, tmp_path, address):
    task = {"definition": cluster(assets={"fileRepository": address})}
    if "cdn" in address:
        assert run_here(kops_assets, **task)["errors"][0]["path"] == "file_destination"
        task["file_destination"] = str(tmp_path)
    first, second = succeeded(kops_assets, **task), succeeded(kops_assets, **task)
    assert first["copied"] == first["files"] and not second["changed"]
    assert {image["mirror"] for image in first["images"]} == {None}


@pytest.mark.parametrize(
    ("assets", "options", "path"),
    [
        ({}, {}, "spec.assets"),
        ({"containerProxy": "proxy.test"}, {}, "spec.assets"),
        ({"containerRegistry": REGISTRY}, {"file_destination": "/srv/files"}, "file_destination"),
        (MIRRORS, {"file_destination": "relative/folder"}, "file_destination"),
        (MIRRORS, {"file_destination": "swift://files"}, "file_destination"),
        (MIRRORS, {"engine": "kops"}, "kops_version"),
    ],
)
def test_refusals(sandbox, assets, options, path):
    result = run_here(kops_assets, definition=cluster(assets=assets), **options)
    assert [error["path"] for error in result["errors"]] == [path] and sandbox.writes() == []


@pytest.fixture
def mirror(monkeypatch):
    """Runs `kops_assets` outside the sandbox, on a list of the test's own, since the real ones name public hosts."""

    def run(assets, files=(), images=(), **options):
        spec = Cluster({"name": NAME}, {"assets": assets})

        def listed(workspace, task):
            mirrors = listing.Assets(assets, pin_digests=False)
            found = [replace(file, mirror=mirrors.mirror_of(file.source)) for file in files]
            return listing.Listing(spec, found, [listing._image(workspace, mirrors, name) for name in images])

        monkeypatch.setattr(mirroring, "list_assets", listed)
        return run_here(kops_assets, name=NAME, mock=False, **options)

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return run


@pytest.fixture
def publish(tmp_path):
    """Puts a file on a web server, and returns it as an asset."""
    (folder := tmp_path / "published").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()

    def published(name, content, algorithm="sha256"):
        (folder / name).write_bytes(content)
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        return File((url,), None, hashlib.new(algorithm, content).hexdigest())

    yield published
    server.shutdown()
    server.server_close()


def test_only_verified_files_are_published(mirror, publish, tmp_path):
    large, old = publish("kubelet", bytes(range(256)) * 20_000), publish("runc", b"runc", "sha1")
    spoilt = replace(publish("nodeup", b"changed on its way"), checksum="0" * 64)
    second_source = replace(
        publish("protokube", b"gossip"), sources=(f"{old.source}-gone", old.source[:-4] + "protokube")
    )
    folder = tmp_path / "mirror"
    run = partial(mirror, {"fileRepository": "https://files.test"}, file_destination=str(folder))

    result = run([large, spoilt, old, second_source])
    assert result["failed"] and result["changed"] and f"should have {'0' * 64}" in result["msg"]
    names = ["kubelet", "kubelet.sha256", "runc", "runc-gone", "runc-gone.sha256", "runc.sha1"]
    assert sorted(path.name for path in folder.iterdir()) == names
    assert digest_of((folder / "kubelet").read_bytes()) == large.digest
    assert not run([large, old])["changed"]

    (folder / "kubelet").unlink()
    (folder / "runc.sha1").write_text("1" * 40)
    assert sources(run([large, old, second_source])["copied"]) == [large.source, old.source]


@pytest.mark.parametrize("other", ["https://two.test/a/../../kubelet", "https://two.test/kubelet"])
def test_a_file_must_have_a_place_of_its_own_in_the_mirror(mirror, tmp_path, other):
    files = [File.of_document("https://one.test/kubelet", None, b"1"), File.of_document(other, None, b"2")]
    result = mirror({"fileRepository": "https://files.test"}, files, file_destination=str(tmp_path))
    assert result["errors"][0]["path"] == other and list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("program", ["crane", pytest.param("docker-registry", marks=pytest.mark.thorough)])
def test_images_reach_a_real_registry(mirror, tmp_path_factory, monkeypatch, program):
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path_factory.mktemp("docker")))
    with (
        registry(program, tmp_path_factory.mktemp("source")) as source,
        registry(program, tmp_path_factory.mktemp("mirror")) as target,
    ):
        source.push("kops/app", "1", "app")
        pinned = source.push("kops/pinned", "2", "pinned")
        app, by_digest, missing = (f"{source.host}/kops/{name}" for name in ("app:1", f"pinned:2@{pinned}", "no:3"))
        # A port is no valid part of a repository's name, which a public image's name never has.
        monkeypatch.setattr(listing.Assets, "relocated", lambda _self, name: name.replace(source.host, target.host))
        run = partial(mirror, {"containerRegistry": target.host}, ())

        assert sources(run([app, by_digest], check_mode=True, crane_binary="absent")["copied"]) == [app, by_digest]
        assert run([app], crane_binary="absent")["errors"][0]["path"] == "crane_binary"
        result = run([app, by_digest, missing])
        assert sources(result["copied"]) == [app, by_digest] and f"{missing}: " in result["msg"]
        assert target.layers("kops/app", "1") == ["app on amd64", "app on arm64"]
        assert target.layers("kops/pinned", pinned) == ["pinned on amd64", "pinned on arm64"]
        assert not run([app, by_digest])["changed"]

        source.push("kops/app", "1", "rebuilt")
        kept = run([app])
        assert not kept["changed"] and "replace_images" in kept["warnings"][0]
        assert run([app], replace_images=True)["changed"]
        assert target.layers("kops/app", "1")[1] == "rebuilt on arm64"
