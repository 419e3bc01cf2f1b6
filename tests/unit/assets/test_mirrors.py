import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError, Refused
from ansible_collections.kopsible.kops.plugins.module_utils._spec.channel import Channel
from ansible_collections.kopsible.kops.plugins.module_utils._store.file_repository import bucket_behind


@pytest.mark.parametrize(
    ("address", "bucket"),
    [
        ("https://files.s3.amazonaws.com", "s3://files"),
        ("https://my.files.s3.eu-west-1.amazonaws.com/kops/", "s3://my.files/kops"),
        ("https://s3.files.s3-us-gov-west-1.amazonaws.com/a%20b", "s3://s3.files/a b"),
        ("https://files.s3.dualstack.cn-north-1.amazonaws.com.cn/k", "s3://files/k"),
        ("https://s3.us-east-2.amazonaws.com/files/kops", "s3://files/kops"),
        ("https://storage.googleapis.com/files/kops", "gs://files/kops"),
        ("https://files.storage.googleapis.com/kops", "gs://files/kops"),
        ("https://files.s3.amazonaws.com.example.test/kops", None),
        ("https://files.test/s3.amazonaws.com", None),
    ],
)
def test_the_bucket_behind_an_address(address, bucket):
    assert bucket_behind(address) == bucket


@pytest.mark.parametrize(
    ("location", "url"),
    [
        (None, "https://files.test/k/kubernetes/kops/master/channels/stable"),
        ("alpha", "https://files.test/k/kubernetes/kops/master/channels/alpha"),
        ("s3://channels/own", "s3://channels/own"),
        ("https://own.test/stable", "https://own.test/stable"),
        ("none", None),
    ],
)
def test_only_a_channel_of_kops_moves_to_the_mirror(location, url):
    assert Channel(location, lambda url: None, "https://files.test/k/").url == url


def test_a_mirror_that_lacks_the_channel_is_named_with_the_remedy():
    def forbidden(url):
        raise CloudError(f"Failed to read {url}", status=403)

    for read in (forbidden, lambda url: None):
        with pytest.raises(Refused, match=r"files\.test.*kops_assets"):
            Channel(None, read, "https://files.test").kubernetes_version("1.36.2")
