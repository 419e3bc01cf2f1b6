"""What the real services refuse, for a moment or for good."""

import threading

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError
from ansible_collections.kopsible.kops.plugins.module_utils._gce.compute import Compute
from ansible_collections.kopsible.kops.plugins.module_utils._openstack import api
from ansible_collections.kopsible.kops.plugins.module_utils._plan import settling
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster
from botocore.client import BaseClient
from botocore.exceptions import ClientError
from support import gce, openstack
from support.manifests import REGION, cluster
from support.runs import run_here

STORE = "s3://kops-state"
NEVER_SEEN = "The flux of the parent has not converged"


def run(documents, store=STORE):
    result = run_here(kops_cluster, definition=documents, state_store=store)
    assert not result.get("failed"), result["msg"]
    return result


class FirstTimes:
    def __init__(self):
        self.seen, self._lock = set(), threading.Lock()

    def __call__(self, *call):
        with self._lock:
            is_first = call not in self.seen
            self.seen.add(call)
        return is_first


def test_unknown_errors_on_aws_are_waited_out_and_make_nothing_twice(sandbox, monkeypatch):
    send, is_first = BaseClient._make_api_call, FirstTimes()
    later_calls = {"ModifyVpcAttribute", "ModifySubnetAttribute", "AttachInternetGateway", "EnableMetricsCollection"}
    spoiled = later_calls | {"CreateRoute", "CreateNatGateway", "CreateListener", "ModifyLoadBalancerAttributes"}

    def call(client, operation, params):
        if operation in spoiled and is_first(operation):
            reply = {"Error": {"Code": "Flux", "Message": NEVER_SEEN}, "ResponseMetadata": {"HTTPStatusCode": 400}}
            raise ClientError(reply, operation)
        return send(client, operation, params)

    monkeypatch.setattr(BaseClient, "_make_api_call", call)
    zone = f"{REGION}a"
    spec = cluster(
        subnets=[{"name": "a", "type": "Private", "zone": zone}, {"name": "u", "type": "Utility", "zone": zone}]
    )
    run(spec)

    assert is_first.seen == {(operation,) for operation in spoiled}
    assert not run(spec)["changed"], "a second resource of one name is refused"


def test_unknown_errors_on_gce_are_waited_out(sandbox, monkeypatch):
    write, is_first = Compute.write, FirstTimes()

    def spoiled(compute, method, link, *body, **query):
        last = link.rpartition("/")[2]
        if last in ("subnetworks", "firewalls", "instanceGroupManagers", "setLabels") and is_first(last):
            raise CloudError(NEVER_SEEN, "flux", 400)
        write(compute, method, link, *body, **query)

    monkeypatch.setattr(Compute, "write", spoiled)
    run(gce.cluster(), gce.STORE)

    assert len(is_first.seen) == 4
    assert not run(gce.cluster(), gce.STORE)["changed"]


def test_on_another_projects_network_ports_are_made_once_and_without_address_pairs(sandbox, monkeypatch):
    project, send, is_first = openstack.Project(), api.Api.call, FirstTimes()
    network = project.add(api.NETWORKS, name="theirs", shared=True, project_id="operator")
    subnet = project.add(api.SUBNETS, network_id=network["id"], cidr="10.10.0.0/24", ip_version=4, name="theirs")
    with pytest.raises(CloudError, match="disallowed by policy"):
        project.add(api.PORTS, network_id=network["id"], allowed_address_pairs=[])

    def call(client, method, service, path, *body, **named):
        if path.startswith("ports/") and path.endswith("/tags") and is_first(path):
            raise CloudError(NEVER_SEEN, "Flux", 422)
        return send(client, method, service, path, *body, **named)

    monkeypatch.setattr(api.Api, "call", call)
    subnets = [{"name": "zone-a", "zone": "zone-a", "type": "Private", "id": subnet["id"]}]
    run(openstack.cluster(networkID=network["id"], subnets=subnets), openstack.STORE)

    assert len([port for port in project.listed(api.PORTS) if port["name"].startswith("port-")]) == 2
    assert len(is_first.seen) == 2


@pytest.mark.parametrize(
    ("error", "is_new"),
    [
        (CloudError(NEVER_SEEN, "Flux", 400), False),
        (CloudError("no", "Whatever", 403), True),
        (CloudError("no", "AccessDeniedException", 400), True),
        (CloudError("no", "VpcLimitExceeded", 400), True),
        (CloudError("no", "OverQuota", 409), True),
        (CloudError("You are not authorized to use launch template", "ValidationError", 400), True),
        (CloudError("no reply"), True),
    ],
)
def test_other_errors_are_not_repeated(error, is_new):
    errors = [None, error]

    def write():
        if failure := errors.pop():
            raise failure

    with pytest.raises(CloudError):
        settling.write_patiently(write, lambda: is_new)


def test_patience_ends_with_the_clouds_error(monkeypatch):
    monkeypatch.setattr(settling, "PATIENCE", 0.01)

    def write():
        raise CloudError(NEVER_SEEN, "Flux", 400)

    with pytest.raises(CloudError, match=NEVER_SEEN):
        settling.write_patiently(write, lambda: True)


def test_known_lag_is_waited_out_without_the_general_rule(sandbox, monkeypatch):
    monkeypatch.setattr(settling, "may_pass", lambda error: False)
    sandbox.control("faults", lag=0.7)
    run(cluster())


def test_a_network_balancer_moves_within_a_zone_in_steps_or_not_at_all(sandbox):
    def spec(*zones, address):
        subnets = [
            {
                "name": zone,
                "type": "Private",
                "egress": "External",
                "zone": REGION + zone,
                "cidr": f"10.10.{number}.0/24",
            }
            for number, zone in enumerate("ab")
        ]
        placed = [{"name": zone} | ({"privateIPv4Address": address} if zone == "a" else {}) for zone in zones]
        return cluster(
            subnets=subnets, api={"loadBalancer": {"class": "Network", "type": "Internal", "subnets": placed}}
        )

    run(spec("a", address="10.10.0.10"))
    sandbox.writes()
    refusal = run_here(kops_cluster, definition=spec("a", address="10.10.0.11"), state_store=STORE)
    assert "which is its only zone" in refusal["msg"]
    assert not sandbox.writes()

    moved = spec("a", "b", address="10.10.0.11")
    run(moved)
    assert [call["operation"] for call in sandbox.writes()].count("SetSubnets") == 3
    assert not run(moved)["changed"]
