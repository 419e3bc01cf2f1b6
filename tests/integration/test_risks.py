"""The risks of changing a running cluster, and how they are approved."""

import copy

import pytest
import yaml
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_cluster,
    kops_instance_group,
    kops_rolling_update,
    kops_secret,
    kops_ssh_key,
)
from support.life_cycle import CLOUDS
from support.manifests import NAME, REGION, SSH_KEY, cluster, group
from support.playbooks import checked, refused, task
from support.runs import run_here
from support.stand_in import StandIn

ISSUER = f"https://api.internal.{NAME}"
CALICO = {"networking": {"calico": {}}}


def check(module, **options):
    return succeeded(run_here(module, check_mode=True, **options))


def succeeded(result):
    assert not result.get("failed"), result["msg"]
    return result


def names(result):
    """Nearly every change outdates nodes, so that is left out."""
    return {risk["name"] for risk in result["plan"]["risks"]} - {"nodes-outdated"}


def awaiting(result):
    return {risk["name"] for risk in result["plan"]["risks"] if risk["needs_approval"]}


def refusal(result):
    assert result.get("failed") and not result["changed"], result.get("plan", {}).get("risks")
    assert "plan" in result, result["msg"]
    return awaiting(result)


def edited(documents, **spec):
    changed = copy.deepcopy(documents)
    changed[0]["spec"] |= spec
    return changed


def encryption(*keys):
    listed = [{"name": name, "secret": f"{name}-secret"} for name in keys]
    return yaml.safe_dump({"resources": [{"resources": ["secrets"], "providers": [{"aescbc": {"keys": listed}}]}]})


@pytest.mark.parametrize("cloud", CLOUDS)
def test_each_cloud_flags_and_refuses(sandbox, cloud):
    store, base = {"state_store": CLOUDS[cloud].store}, CLOUDS[cloud].manifest(groups={"nodes": 2, "spare": 1})
    if cloud == "gce":
        base[0]["spec"]["subnets"][0]["type"] = "Private"

    def planned(documents, **options):
        return check(kops_cluster, definition=documents, cloud_only=True, **store, **options)

    for _run in ("create", "again"):
        assert succeeded(run_here(kops_cluster, definition=base, **store))["plan"]["risks"] == []

    loose = edited(
        CLOUDS[cloud].manifest(groups={"nodes": 1}),
        subnets=base[0]["spec"]["subnets"],
        sshAccess=["198.51.0.0/16"],
        authorization={"alwaysAllow": {}},
        kubeAPIServer={"anonymousAuth": True},
        masterPublicName="elsewhere.example.com",
        kubernetesApiAccess=["192.0.2.0/24"],
    )
    flagged = planned(loose, purge_instance_groups=True)
    assert not flagged["plan"]["needs_approval"]
    assert {risk["name"] for risk in flagged["plan"]["risks"]} == {
        "access-widened",
        "authorization-loosened",
        "anonymous-access-allowed",
        "api-address-changed",
        "group-removed",
        "nodes-drained",
        "nodes-outdated",
    }
    assert names(planned(edited(base, sshAccess=["198.51.100.128/25"]))) == set()

    grave = edited(
        base, **CALICO, clusterDNSDomain="k8s.test", kubeAPIServer={"serviceAccountIssuer": "https://a.test"}
    )
    grave[0]["spec"]["subnets"][0]["type"] = "Public"
    expected = {"pod-network-switched", "dns-domain-changed", "issuer-changed", "subnet-type-changed"}
    if cloud == "openstack":  # whose load balancer needs a private subnet
        grave[0]["spec"]["api"] = {"dns": {}}
        del grave[0]["spec"]["cloudConfig"]["openstack"]["loadbalancer"]
    sandbox.writes()
    assert refusal(run_here(kops_cluster, definition=grave, allow_risks=["issuer-changed"], **store)) == expected - {
        "issuer-changed"
    }
    assert not sandbox.writes()

    # Storing it is harmless, and approves nothing.
    stored = succeeded(run_here(kops_cluster, definition=edited(base, **CALICO), apply=False, **store))
    assert "pod-network-switched" in str(stored["warnings"])
    sandbox.writes()
    assert refusal(run_here(kops_cluster, name=NAME, **store)) == {"pod-network-switched"}
    assert run_here(kops_instance_group, cluster=NAME, name="nodes", max_size=3, min_size=3, **store)["failed"]
    if cloud == "openstack":
        rolled = run_here(kops_rolling_update, name=NAME, force=True, cloud_only=True, **store)
        assert refusal(rolled) == {"pod-network-switched"}
    assert not sandbox.writes()
    assert not succeeded(run_here(kops_cluster, definition=base, **store))["plan"]["needs_approval"]


def test_approval_by_name_and_by_digest(sandbox, play):
    def present(documents, **options):
        return task("kops_cluster", definition=documents, **options)

    calico = cluster(**CALICO)
    _made, shown, unapproved, by_digest, again, by_name = play(
        present(cluster()),
        checked(present(calico)) | {"register": "shown"},
        refused(present(calico)),
        present(calico, plan_digest="{{ shown.plan_digest }}"),
        present(calico),
        present(cluster(), allow_risks=["pod-network-switched"]),
    )
    assert shown["plan"]["needs_approval"] and awaiting(shown) == refusal(unapproved) == {"pod-network-switched"}
    assert unapproved["errors"][0]["path"] == "spec.networking"
    assert by_digest["changed"] and again["plan"]["risks"] == []
    assert names(by_name) == {"pod-network-switched"} and not by_name["plan"]["needs_approval"]


def test_ways_out_and_issuers(sandbox):
    def subnets(**private):
        kinds = {"a": "Private", "u": "Utility"}
        listed = [{"name": name, "type": kind, "zone": f"{REGION}a"} for name, kind in kinds.items()]
        return [listed[0] | private, listed[1]]

    def risks(**spec):
        return names(check(kops_cluster, definition=cluster(**{"subnets": subnets()} | spec)))

    succeeded(run_here(kops_cluster, definition=cluster(subnets=subnets())))
    (gateway,) = sandbox.aws("ec2").describe_nat_gateways()["NatGateways"]
    assert risks(subnets=subnets(egress="tgw-0123456789abcdef0")) == {"egress-removed"}
    assert risks(subnets=subnets(egress="External")) == set()
    assert risks(subnets=subnets(egress=gateway["NatGatewayId"])) == set()

    discovery = {"serviceAccountIssuerDiscovery": {"discoveryStore": "s3://kops-state/issuer"}}
    assert risks(**discovery) == {"issuer-changed"}
    assert risks(**discovery, kubeAPIServer={"additionalServiceAccountIssuers": [ISSUER]}) == set()
    assert risks(**discovery, kubeAPIServer={"serviceAccountIssuer": ISSUER}) == set()
    public_keys = {"kubeAPIServer": {"anonymousAuth": True}, "masterPublicName": f"api.{NAME}"}
    assert risks(**public_keys) == {"anonymous-access-allowed"}
    assert risks(podCIDR="100.112.0.0/12") == {"pod-network-switched"}
    further = [each | {"name": f"{each['name']}2", "zone": f"{REGION}b"} for each in subnets()]
    assert risks(subnets=subnets() + further) == set()
    balancers = sandbox.aws("elbv2")
    (balancer,) = balancers.describe_load_balancers()["LoadBalancers"]
    balancers.delete_load_balancer(LoadBalancerArn=balancer["LoadBalancerArn"])
    assert risks() == {"api-address-changed"}

    # As `kops edit` would, which leaves no record of the spec before.
    config = yaml.safe_load(sandbox.read("config"))
    config["spec"] |= {"serviceClusterIPRange": "100.72.0.0/13", "etcdClusters": config["spec"]["etcdClusters"][:1]}
    sandbox.write("config", yaml.safe_dump(config).encode())
    assert refusal(run_here(kops_cluster, name=NAME)) == {"service-range-changed", "etcd-removed"}


def test_encryption(sandbox):
    def secret(*keys, **options):
        value = {"content": encryption(*keys)} if keys else {"state": "absent"}
        return run_here(kops_secret, cluster=NAME, name="encryptionconfig", **value, **options)

    dropped = {"encryption-dropped"}
    succeeded(run_here(kops_cluster, definition=cluster(encryptionConfig=True), apply=False))
    assert succeeded(secret("one"))["plan"]["risks"] == []
    succeeded(run_here(kops_cluster, name=NAME))
    assert refusal(run_here(kops_cluster, definition=cluster())) == dropped
    assert refusal(secret()) == refusal(secret("two")) == dropped
    assert awaiting(check(kops_secret, cluster=NAME, name="encryptionconfig", state="absent")) == dropped

    succeeded(run_here(kops_cluster, definition=cluster(), apply=False))
    assert refusal(secret()) == dropped
    assert names(succeeded(secret(force=True))) == dropped
    assert refusal(secret("two")) == {"key-replaced"}
    sandbox.write("secrets/encryptionconfig", b"damaged")
    assert refusal(secret("two")) == dropped
    assert names(succeeded(secret("one"))) == set()

    succeeded(run_here(kops_cluster, definition=cluster(encryptionConfig=True), apply=False))
    (outdated,) = succeeded(secret("two", "one"))["plan"]["risks"]
    assert (outdated["name"], outdated["resource"]) == ("nodes-outdated", "InstanceGroup[control-a]")
    assert refusal(secret("two")) == dropped
    succeeded(run_here(kops_cluster, name=NAME))
    assert names(succeeded(secret("two"))) == set()

    keyed = check(kops_ssh_key, cluster=NAME, public_key=SSH_KEY)
    assert [risk["name"] for risk in keyed["plan"]["risks"]] == ["nodes-outdated"] * 2

    private = cluster(encryptionConfig=True, groups=[group("nodes", associatePublicIp=False)])
    assert names(check(kops_cluster, definition=private)) == {"egress-removed"}


def test_engine_kops_compares_with_the_completed_spec(sandbox, tmp_path):
    base = cluster(serviceAccountIssuerDiscovery={"discoveryStore": "s3://kops-state/issuer"})
    succeeded(run_here(kops_cluster, definition=base))
    kops = StandIn(tmp_path / "kops", update="change.txt", rolling_update="roll-none.txt")
    assert names(check(kops_cluster, definition=base, **kops.options)) == set()

    succeeded(run_here(kops_cluster, definition=cluster(**CALICO, nodePortAccess=["10.0.0.0/8"]), apply=False))
    result = run_here(kops_cluster, name=NAME, **kops.options)
    assert refusal(result) == {"pod-network-switched", "issuer-changed"}
    assert "access-widened" in names(result)
    assert not kops.actions
    succeeded(run_here(kops_cluster, name=NAME, allow_risks=sorted(awaiting(result)), **kops.options))
    assert kops.actions
