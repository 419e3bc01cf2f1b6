import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._assets.cache import default_cache_folder
from ansible_collections.kopsible.kops.plugins.module_utils._assets.catalog import FileAsset
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError, KopsError
from support.assets import AnsweredAssets

KUBELET = "https://dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubelet"
MIRRORED = "https://files.test/k/release/v1.34.3/bin/linux/amd64/kubelet"
MIRROR = {"fileRepository": "https://files.test/k/"}
A, B = "a" * 64, "b" * 64


class Hosts(dict):
    def get(self, url):
        reply = super().get(url)
        if isinstance(reply, Exception):
            raise reply
        return reply and reply.encode()


def assets(files, spec=None, cache_folder=None):
    return AnsweredAssets(spec, Hosts(files), cache_folder=cache_folder)


def test_kops_programs_have_a_second_source():
    first = "https://artifacts.k8s.io/binaries/kops/1.36.2/linux/arm64/nodeup"
    second = "https://github.com/kubernetes/kops/releases/download/v1.36.2/nodeup-linux-arm64"
    hosts = {f"{first}.sha256": CloudError("down"), f"{second}.sha256": f"{A}  nodeup\n"}
    assert assets(hosts).file(first) == FileAsset((first, second), A)


def test_a_signed_list_gives_the_right_files_checksum():
    folder = "https://github.com/opencontainers/runc/releases/download/v1.3.5"
    listing = f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n{A}  runc.amd64\n{B} *runc.arm64\n-----BEGIN\n"
    assert assets({f"{folder}/runc.sha256sum": listing}).file(f"{folder}/runc.arm64").checksum == B


def test_only_the_mirror_is_asked():
    hosts = {f"{KUBELET}.sha256": AssertionError("a public host was asked"), f"{MIRRORED}.sha256": B}
    assert assets(hosts, MIRROR).file(KUBELET) == FileAsset((MIRRORED,), B)
    with pytest.raises(KopsError, match=f"no checksum for {MIRRORED}"):
        assets(hosts | {f"{MIRRORED}.sha256": None}, MIRROR).file(KUBELET)


@pytest.mark.parametrize("listing", ["runc.arm64.sha256", "runc.sha256sum"])
def test_a_mirror_may_be_filled_by_kops_or_hold_the_release_as_published(listing):
    folder = "opencontainers/runc/releases/download/v1.3.5"
    source = assets({f"https://files.test/k/{folder}/{listing}": f"{B}  runc.arm64"}, MIRROR)
    assert source.file(f"https://github.com/{folder}/runc.arm64").checksum == B


def test_a_given_checksum_needs_no_look_up():
    assert assets({}).file(KUBELET, f"sha256:{A.upper()}").checksum == A


@pytest.mark.parametrize("reply", [None, "<html>Sign in</html>", CloudError("403")])
def test_no_checksum_is_an_error_that_names_the_file(reply, tmp_path):
    with pytest.raises(KopsError, match=f"no checksum for {KUBELET}"):
        assets({f"{KUBELET}.sha256": reply}, cache_folder=tmp_path).file(KUBELET)
    assert list(tmp_path.iterdir()) == []


def test_only_official_checksums_are_cached(tmp_path):
    assets({f"{KUBELET}.sha256": A}, cache_folder=tmp_path).file(KUBELET)
    assets({f"{MIRRORED}.sha256": A}, cache_folder=tmp_path).file(MIRRORED)
    later = assets({f"{MIRRORED}.sha256": B}, cache_folder=tmp_path)
    assert (later.file(KUBELET).checksum, later.file(MIRRORED).checksum) == (A, B)


def test_a_damaged_cache_entry_is_fetched_again(tmp_path):
    def check(content):
        if content != b"good":
            raise KopsError("wrong")

    source = assets({KUBELET: "good"}, cache_folder=tmp_path)
    source.sources.download(KUBELET, check)
    [entry] = tmp_path.iterdir()
    entry.write_text("go")
    assert source.sources.download(KUBELET, check) == entry.read_bytes() == b"good"


def test_an_unwritable_cache_is_no_error(tmp_path):
    (tmp_path / "file").touch()
    assert assets({KUBELET: "x"}, cache_folder=tmp_path / "file" / "cache").sources.download(KUBELET) == b"x"


def test_another_certificate_authority_gets_another_cache():
    environ = {"XDG_CACHE_HOME": "/cache"}
    assert default_cache_folder(environ).is_relative_to("/cache")
    assert default_cache_folder(environ) != default_cache_folder(environ | {"REQUESTS_CA_BUNDLE": "/rig.pem"})
