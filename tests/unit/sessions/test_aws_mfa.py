import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.aws import AwsOptions, AwsSession

ROLE = "arn:aws:iam::123456789012:role/admin"
CONFIG = f"""
[profile keys]
aws_access_key_id = testing
aws_secret_access_key = testing-secret
mfa_serial = arn:aws:iam::123456789012:mfa/ann
[profile plain]
role_arn = {ROLE}
source_profile = keys
[profile asks]
role_arn = {ROLE}
source_profile = keys
mfa_serial = arn:aws:iam::123456789012:mfa/ann
[profile chained]
role_arn = {ROLE}
source_profile = asks
"""


@pytest.fixture(autouse=True)
def profiles(sandbox, tmp_path, monkeypatch):
    (tmp_path / "config").write_text(CONFIG)
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))


def sign_in(**options):
    return AwsSession(AwsOptions(**options)).api("sts").call("get_caller_identity")["Account"]


@pytest.mark.parametrize("profile", ["asks", "chained"])
@pytest.mark.parametrize("role", [None, ROLE])
def test_a_profile_that_would_prompt_gets_the_remedy(profile, role):
    with pytest.raises(KopsError, match=f"profile asks has mfa_serial.*export-credentials --profile {profile}"):
        sign_in(profile=profile, assume_role=role)


@pytest.mark.parametrize("profile", ["keys", "plain", None])
def test_no_other_way_is_refused(monkeypatch, profile):
    """Without the option, the variables' keys win over the variable's profile, as they do after the remedy."""
    monkeypatch.setenv("AWS_PROFILE", "asks")
    assert sign_in(profile=profile)
