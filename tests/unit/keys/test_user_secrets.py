import json

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._pki.user_secrets import dropped_encryption_keys, flaw

PLAIN, KMS = {"identity": {}}, {"kms": {"name": "vault", "endpoint": "unix:///kms"}}


def aes(*secrets):
    return {"aescbc": {"keys": [{"name": secret[0], "secret": secret} for secret in secrets]}}


def config(*providers):
    return json.dumps({"resources": [{"resources": ["secrets"], "providers": providers}]}).encode()


@pytest.mark.parametrize(
    ("before", "after", "dropped"),
    [
        ([aes("a1")], [aes("b1", "a1")], []),
        ([aes("b1", "a1")], [aes("b1")], []),
        ([aes("a1")], [aes("a2")], ["aescbc a"]),
        ([PLAIN, aes("a1")], [aes("a1")], ["identity"]),
        ([KMS], [aes("a1")], ["kms vault"]),
    ],
)
def test_the_key_that_writes_must_stay(before, after, dropped):
    assert dropped_encryption_keys(config(*before), config(*after)) == dropped


@pytest.mark.parametrize("name", ["dockerconfig", "encryptionconfig", "ciliumpassword"])
@pytest.mark.parametrize("value", [b"", b"planted", b"planted: [", b"[1]", b"\xff"])
def test_a_malformed_secret_is_refused_and_not_quoted(name, value):
    assert "planted" not in flaw(name, value)
