"""The variables that the control plane gets must sign in the way that its programs read them."""

import os

import pytest
import requests
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.openstack import (
    OpenStackOptions,
    OpenStackSession,
)
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster
from support import openstack
from support.runs import run_here

PLACE = {"auth_url": "https://keystone.openstack.sandbox.test/v3", "region_name": "RegionOne"}
GUEST = {"username": "guest", "password": "sandbox-password", "project_name": "sandbox"}
APPLICATION = {"application_credential_id": "sandbox-credential", "application_credential_secret": "sandbox-secret"}


def sign_in_as_gophercloud(variables):
    given = {name[3:].lower(): value for name, value in variables.items()}
    domain = {part: given[f"domain_{part}"] for part in ("id", "name") if f"domain_{part}" in given}
    if "password" in given:
        assert len(domain) == 1
        user = {"name": given["username"], "password": given["password"], "domain": domain}
        method, proof = "password", {"user": user}
    else:
        method = "application_credential"
        proof = {part: given[f"application_credential_{part}"] for part in ("id", "secret")}
    auth = {"identity": {"methods": [method], method: proof}}
    if project_id := given.get("project_id", given.get("tenant_id")):
        auth["scope"] = {"project": {"id": project_id}}
    elif name := given.get("project_name", given.get("tenant_name")):
        auth["scope"] = {"project": {"name": name, "domain": domain}}
    return requests.post(f"{given['auth_url']}/auth/tokens", json={"auth": auth}, timeout=60).json()


@pytest.mark.parametrize("source", ["options", "variables"])
@pytest.mark.parametrize(
    "given",
    [
        GUEST | {"user_domain_name": "Guests", "project_domain_name": "Default"},
        GUEST | {"user_domain_id": "guests", "project_domain_id": "default"},
        GUEST | {"user_domain_name": "Guests", "domain_name": "Default"},
        GUEST | {"username": "sandbox", "domain_name": "Default", "domain_id": "default"},
        APPLICATION | {"project_name": "sandbox", "domain_name": "Default"},
        APPLICATION | {"tenant_id": "5a4db0c5" * 4},
    ],
)
def test_the_nodes_get_a_token_for_the_project(sandbox, monkeypatch, source, given):
    for name in [name for name in os.environ if name.startswith("OS_")]:
        monkeypatch.delenv(name)
    for name, text in (PLACE | given).items() if source == "variables" else ():
        monkeypatch.setenv(f"OS_{name.upper()}", text)
    session = OpenStackSession(OpenStackOptions.of(PLACE | given if source == "options" else {}))
    assert sign_in_as_gophercloud(session.variables())["token"]["project"]["name"] == "sandbox"


def test_a_private_authority_is_said_not_to_reach_the_nodes(sandbox, monkeypatch, tmp_path):
    """`mock` would drop the option. The fixture's variables lead to the sandbox too."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    own = {"ca_cert": os.environ["REQUESTS_CA_BUNDLE"]}
    result = run_here(
        kops_cluster, state_store=openstack.STORE, definition=openstack.cluster(), openstack=own, mock=False
    )
    assert not result.get("failed"), result["msg"]
    assert any("nodes do not get openstack.ca_cert" in warning for warning in result["warnings"])
