import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._spec.channel import Channel, in_range


@pytest.mark.parametrize(
    ("version", "conditions", "expected"),
    [
        ("1.31.9", ">=1.27.0 <1.32.0", True),
        ("v1.32.0", ">=1.27.0 <1.32.0", False),
        ("1.32.0-rc.1", "<1.32.0", True),
        ("1.32.0-alpha.10", ">=1.32.0-alpha.9", True),
        ("1.35.0", "<1.30.0 || >=1.35.0", True),
        ("1.35.0", "", True),
    ],
)
def test_ranges(version, conditions, expected):
    assert in_range(version, conditions) is expected


@pytest.mark.parametrize(
    ("location", "url"),
    [
        (None, "https://raw.githubusercontent.com/kubernetes/kops/master/channels/stable"),
        ("s3://bucket/channel", "s3://bucket/channel"),
        ("file:///etc/channel", "file:///etc/channel"),
        ("none", None),
    ],
)
def test_locations(location, url):
    assert Channel(location, lambda url: None).url == url


@pytest.mark.parametrize("content", [None, b"<html>", b"a: ["])
def test_an_unusable_channel_is_refused(content):
    with pytest.raises(Refused, match=r"spec\.channel"):
        Channel("beta", lambda url: content).kubernetes_version("1.36.2")


def test_it_is_read_only_when_needed_and_then_once(world):
    world.stored(world.cluster(kubernetesVersion="1.34.1"))
    assert world.channel_reads == []
    world.completed(world.cluster(kubernetesVersion="1.34.1"))
    assert len(world.channel_reads) == 1
