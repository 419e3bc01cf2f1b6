import os

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._ansible.typed import typed
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError, Refused
from ansible_collections.kopsible.kops.plugins.module_utils._kops.kops import open_kops
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.options import ConnectionOptions
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sessions import Sessions
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster
from support.stand_in import StandIn


def opened(kops, cloud="aws", **params):
    cluster = Cluster({"name": "a.k8s.local"}, {"cloudProvider": cloud, "configBase": "s3://b/a.k8s.local"})
    return open_kops(typed(ConnectionOptions, kops.options | params), Sessions(), cluster)


def test_credentials_go_by_environment_and_the_user_s_settings_have_no_part(tmp_path, monkeypatch):
    inherited = {"AWS_SESSION_TOKEN": "stale", "KUBECONFIG": "/mine", "KOPS_CLUSTER_NAME": "b", "HCLOUD_TOKEN": "t"}
    for name, value in inherited.items():
        monkeypatch.setenv(name, value)
    stand_in = StandIn(tmp_path / "kops")
    with opened(stand_in, aws={"access_key": "id", "secret_key": "hush"}, feature_flags=["+A", "-B"]) as kops:
        kops.version()
    [call] = stand_in.calls
    given = call["environment"]
    assert (given["AWS_SECRET_ACCESS_KEY"], given["HCLOUD_TOKEN"], given["KOPS_FEATURE_FLAGS"]) == (
        "hush",
        "t",
        "+A,-B",
    )
    assert not given.keys() & {"AWS_SESSION_TOKEN", "KOPS_CLUSTER_NAME"}
    private = os.path.dirname(given["KUBECONFIG"])
    assert f"--config={private}/kops.yaml" in call["arguments"]
    assert "hush" not in str(call["arguments"])
    assert not os.path.exists(private)


def test_credentials_that_kops_cannot_take_are_refused(tmp_path):
    with (
        pytest.raises(Refused, match="access_token"),
        opened(StandIn(tmp_path / "k"), "gce", gcp={"access_token": "t"}),
    ):
        pass


def test_a_failure_quotes_kops_without_secrets(tmp_path, monkeypatch):
    monkeypatch.setenv("HCLOUD_TOKEN", "hush-hush-hush")
    stand_in = StandIn(tmp_path / "kops", version={"err": "  \tUserData\thush\nError: hush-hush-hush\n", "status": 1})
    with pytest.raises(KopsError, match=r"status 1:\nError: \(redacted\)$"), opened(stand_in) as kops:
        kops.version()


def test_kops_is_stopped_when_the_lease_is_lost(tmp_path):
    stand_in = StandIn(tmp_path / "kops", update_yes={"hang": 600})

    def guard():
        if stand_in.calls:
            raise KopsError("lost")

    with pytest.raises(KopsError, match="lost"), opened(stand_in) as kops:
        kops.update(guard, [])
    with pytest.raises(ProcessLookupError):
        os.kill(stand_in.calls[0]["pid"], 0)
