import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._plan.redact import shown


@pytest.mark.parametrize(
    "value",
    [
        {"gossipConfig": {"secret": "planted"}},
        {"env": [{"name": "S3_SECRET_ACCESS_KEY", "value": "planted"}]},
        {"env": [{"name": "WEBHOOK_URL", "value": "https://hooks.example/planted"}]},
        {"nodeTerminationHandler": {"webhookURL": "https://hooks.example/planted"}},
        {"command": ["--gossip-secret=planted", "--gossip-secret-secondary=planted"]},
        {"mirror": "https://me:planted@example.com/files"},
        {"kind": "Secret", "stringData": {"keys": "planted"}},
        {"fileAssets": [{"name": "a", "content": "planted"}]},
        {"hooks": [{"execContainer": {"environment": {"A": "planted"}, "command": ["planted"]}}]},
    ],
    ids=str,
)
def test_a_secret_is_hidden_wherever_it_stands(value):
    assert "planted" not in str(shown(value))


def test_a_changed_leaf_is_hidden_by_its_path():
    assert shown("planted", ("content", "Secret kube-system/keys", "stringData", "keys")) == "(redacted)"
    assert shown("planted", ("content", "spec", "fileAssets", 0, "content")) == "(redacted)"


def test_what_only_sounds_secret_is_shown():
    value = {"secretStore": "s3://state/secrets", "HttpTokens": "required", "secretName": "tls", "enableToken": True}
    assert shown(value) == value
