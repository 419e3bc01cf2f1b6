import base64
import hashlib
import json
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._assets.catalog import Assets
from ansible_collections.kopsible.kops.plugins.module_utils._assets.registry import split_image
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.http import Http
from support.assets import AnsweredAssets
from support.web import serving

INDEX = "application/vnd.oci.image.index.v1+json"
LOGIN = base64.b64encode(b"ann:pass").decode()


def digest_of(repository):
    return "sha256:" + hashlib.sha256(repository.encode()).hexdigest()


class Registry:
    """Hands out a token for each repository; for `private`, only after a login."""

    def __init__(self):
        self.requests = []
        self.names_digest = True
        self.before_reply = lambda: None

    def __call__(self, request):
        url, authorization = urlsplit(request.path), request.headers["Authorization"]
        self.requests.append((request.command, url.path))
        if url.path == "/token":
            repository = parse_qs(url.query)["scope"][0].split(":")[1]
            if repository == "private" and authorization != f"Basic {LOGIN}":
                return 401, {}, b"{}"
            return 200, {}, json.dumps({"token": f"for-{repository}"}).encode()
        repository = url.path.split("/")[2]
        if authorization != f"Bearer for-{repository}":
            return 401, {"WWW-Authenticate": f'Bearer realm="http://{self.host}/token",service="test"'}, b""
        if repository == "gone" or INDEX not in request.headers["Accept"]:
            return 404, {}, b""
        self.before_reply()
        named = {"Docker-Content-Digest": digest_of(repository)} if self.names_digest else {}
        return 200, {"Content-Type": INDEX, **named}, repository.encode()


@pytest.fixture
def registry(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    registry = Registry()
    with serving(registry) as registry.host:
        yield registry


@pytest.fixture
def pinning(tmp_path):
    def make(stored=lambda *prefixes: (), **environ):
        return AnsweredAssets(None, Http(), True, environ={"DOCKER_CONFIG": str(tmp_path), **environ}, stored=stored)

    return make


@pytest.mark.parametrize(
    ("spec", "name", "expected"),
    [
        ({"containerProxy": "p.test/"}, "nginx", "p.test/nginx"),
        ({"containerProxy": "p.test"}, "nginx:1.2", "p.test/nginx:1.2"),
        ({"containerProxy": "p.test"}, "team/app:1", "p.test/team/app:1"),
        ({"containerProxy": "p.test"}, "registry.k8s.io/pause:3", "p.test/pause:3"),
        ({"containerProxy": "p.test"}, "host:5000/a/b:3", "p.test/a/b:3"),
        ({"containerRegistry": "r.test/k"}, "registry.k8s.io/kops/channels:1", "r.test/k/kops-channels:1"),
        ({"containerRegistry": "r.test"}, "quay.io/a/b:1", "r.test/quay.io-a-b:1"),
        ({"containerRegistry": "r.test"}, "r.test/a/b:1", "r.test/a/b:1"),
    ],
)
def test_images_are_relocated(spec, name, expected):
    assert Assets(spec, False).image(name) == expected


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("nginx", ("index.docker.io", "library/nginx", "latest")),
        ("docker.io/nginx:1", ("index.docker.io", "library/nginx", "1")),
        ("team/app:1", ("index.docker.io", "team/app", "1")),
        ("localhost/app", ("localhost", "app", "latest")),
        ("r.test:5000/a/b:v1", ("r.test:5000", "a/b", "v1")),
    ],
)
def test_names_get_dockers_defaults(name, parts):
    assert split_image(name) == parts


def test_a_digest_is_looked_up_once_and_without_a_pull(registry, pinning):
    assets, name = pinning(), f"{registry.host}/app:1"
    assert assets.image(name) == assets.image(name) == f"{name}@{digest_of('app')}"
    assert [method for method, path in registry.requests if path != "/token"] == ["HEAD", "HEAD"]


def test_a_manifest_is_hashed_if_the_registry_names_no_digest(registry, pinning):
    registry.names_digest = False
    assert pinning().image(f"{registry.host}/app:1").endswith(digest_of("app"))


def test_pinned_images_and_custom_builds_ask_no_registry(registry, pinning):
    name = f"{registry.host}/app:1"
    assert pinning().image(f"{name}@{digest_of('own')}") == f"{name}@{digest_of('own')}"
    assert pinning(KOPS_BASE_URL="https://builds.test/").image(name) == name
    assert registry.requests == []


def test_a_docker_login_is_used(registry, pinning, tmp_path):
    name = f"{registry.host}/private:1"
    assert pinning().image(name) == name
    (tmp_path / "config.json").write_text(json.dumps({"auths": {f"https://{registry.host}/v1/": {"auth": LOGIN}}}))
    assert pinning().image(name) == f"{name}@{digest_of('private')}"


def test_a_credential_helper_is_asked(registry, pinning, tmp_path):
    helper = tmp_path / "docker-credential-test"
    helper.write_text("""#!/bin/sh\nread -r server; echo '{"Username": "ann", "Secret": "pass"}'""")
    helper.chmod(0o700)
    (tmp_path / "config.json").write_text(json.dumps({"credHelpers": {registry.host: "test"}}))
    assert pinning(PATH=str(tmp_path)).image(f"{registry.host}/private:1").endswith(digest_of("private"))


def test_a_failed_look_up_keeps_the_stored_digest(registry, pinning, caplog):
    name = f"{registry.host}/gone:1"
    stored = f"image: {name}@{digest_of('old')}\nother: mirror/{name}@{digest_of('other')}\n".encode()
    assets = pinning(stored=lambda *prefixes: [stored])
    assert [assets.image(name), assets.image(name + "0")] == [
        f"{name}@{digest_of('old')}",
        name + "0",
    ]
    assert len(caplog.records) == 2


def test_settle_looks_all_up_at_once_and_repeats_only_if_needed(registry, pinning):
    registry.before_reply = threading.Barrier(5, timeout=30).wait
    assets, sources, runs = Assets(None, True), pinning().sources, []

    def build():
        runs.append(1)
        return [assets.image(f"{registry.host}/app{number}:1").partition("@")[2] for number in range(5)]

    assert sources.settle(assets, build) == [digest_of(f"app{number}") for number in range(5)]
    assert len(runs) == 2
    sources.settle(assets, build)
    assert len(runs) == 3


@pytest.mark.parametrize(("likely", "builds"), [(digest_of("app"), 1), (digest_of("moved since"), 2)])
def test_a_likely_digest_saves_a_build_only_if_the_registry_confirms_it(registry, pinning, likely, builds):
    assets, name, runs = Assets(None, True), f"{registry.host}/app:1", []
    assets.likely_digests = {name: likely}

    def build():
        runs.append(1)
        return assets.image(name)

    assert pinning().sources.settle(assets, build) == f"{name}@{digest_of('app')}"
    assert len(runs) == builds
