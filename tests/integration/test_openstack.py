"""Clusters on the sandbox's OpenStack, through playbooks."""

import json
import os

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._openstack import api
from support.life_cycle import CLOUDS
from support.manifests import NAME
from support.openstack import STORE, Project, cluster, group
from support.playbooks import checked, refused, task
from support.slow import thorough

# The SDK warns of its own use of what it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")


@pytest.fixture
def project(sandbox):
    return Project()


def apply(documents, **options):
    return task("kops_cluster", state_store=STORE, definition=documents, **options)


def delete(name=NAME, **options):
    return task("kops_cluster", state_store=STORE, name=name, state="absent", **options)


def on_cluster(module, **options):
    return task(module, state_store=STORE, name=NAME, **options)


def changes(result, kind):
    return sorted((each["action"], each["name"]) for each in result["plan"]["changes"] if each["kind"] == kind)


@pytest.mark.parametrize(("control_planes", "balanced"), [thorough(1, False), (3, True)])
def test_the_life_cycle(kube_sandbox, project, play, control_planes, balanced):
    def spec(size=1, **more):
        return cluster(groups=[group("nodes", size=size, **more)], control_planes=control_planes, balanced=balanced)

    empty, healthy = project.census(), on_cluster("kops_status_info", wait=True, wait_timeout=120)
    created, status = play(apply(spec()), healthy)
    assert created["changed"]
    assert status["healthy"]
    assert not status["needs_update"]
    first = project.servers()
    assert len(first) == control_planes + 1

    kube_sandbox.writes()
    assert not play(apply(spec()))[0]["changed"]
    assert kube_sandbox.writes() == []

    grown, status = play(apply(spec(3)), healthy)
    assert grown["needs_roll"] == {}
    assert not status["needs_update"]
    assert project.servers()["nodes-1-test-k8s-local"]["metadata"]["ig_generation"] == "1"

    shrunk, changed, rolled, status, again = play(
        apply(spec(2)),
        apply(spec(2, machineType="m1.large")),
        on_cluster("kops_rolling_update"),
        healthy,
        apply(spec(2, machineType="m1.large")),
    )
    assert len(shrunk["drained"]) == 1
    assert changes(shrunk, "port") == [("delete", "port-nodes-3-test-k8s-local")]
    assert list(changed["needs_roll"]) == ["nodes"]
    assert len(rolled["replaced"]) == 2
    assert not status["needs_update"]
    assert not again["changed"]

    (rolled,) = play(on_cluster("kops_rolling_update", roles=["ControlPlane"], force=True, control_plane_stable_time=0))
    assert len(rolled["replaced"]) == control_planes
    for place, server in first.items():
        successor = project.servers()[place]
        assert successor["id"] != server["id"]
        assert successor["addresses"] == server["addresses"]
    for pool in project.listed(api.POOLS):
        assert [member["weight"] for member in project.listed(api.MEMBERS.of(pool["id"]))] == [1] * control_planes

    deleted, again = play(delete(), delete())
    assert deleted["changed"]
    assert not again["changed"]
    assert project.census() == empty


def test_credentials_reach_the_control_plane_and_no_output(project, play):
    spec = cluster("test.example.com", topology={"dns": {"type": "Public"}}, balanced=True)
    loud = {"diff": True}
    steps = [checked(apply(spec)), apply(spec) | loud, checked(delete("test.example.com"))]
    results = play(*steps, flags=["-vvvv"])
    assert "sandbox-password" not in json.dumps(results) + play.last.output
    assert (
        b"sandbox-password" in project.store.read(f"{STORE}/test.example.com/manifests/etcd/main-control-a.yaml").data
    )

    # As AWX gives them, and without `mock`, which would put the sandbox's own in their place.
    auth = {"application_credential_id": "sandbox-credential", "application_credential_secret": "sandbox-secret"}
    cloud = {"auth_type": "v3applicationcredential", "region_name": "RegionOne"}
    path = play.folder / "clouds.yaml"
    path.write_text(json.dumps({"clouds": {"awx": cloud | {"auth": auth | {"auth_url": os.environ["OS_AUTH_URL"]}}}}))
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("OS_")]:
            patch.delenv(name)
        (rotated,) = play(apply(spec, mock=False) | loud, flags=["-vvvv"], env={"OS_CLIENT_CONFIG_FILE": str(path)})
    assert list(rotated["needs_roll"]) == ["control-a"]
    for secret in ("sandbox-password", "sandbox-secret"):
        assert secret not in json.dumps(rotated) + play.last.output

    zone = api.RECORDS.of(project.named(api.ZONES, "example.com.")["id"])
    project.add(zone, name="api.x.test.example.com.", type="A", records=["192.0.2.1"])
    assert len([record for record in project.listed(zone) if record["type"] == "A"]) == 3
    play(delete("test.example.com"))
    left = [each["name"] for each in project.listed(zone) if each["type"] == "A" and each["action"] != "DELETE"]
    assert left == ["api.x.test.example.com."]


def test_a_delete_takes_what_controllers_made_and_spares_data_and_neighbours(project, play):
    neighbours = [cluster(name, balanced=True) for name in (f"{NAME}-2", f"x.{NAME}")]
    play(*map(apply, neighbours))
    before = project.census()
    named = {"cloudControllerManager": {"clusterName": NAME}, "settings": {"blockStorage": {"clusterName": NAME}}}
    play(apply(cluster(balanced=True, **named)))
    subnet, public = project.named(api.SUBNETS, f"zone-a.{NAME}"), project.search(api.NETWORKS, name="public")[0]
    service = project.add(api.BALANCERS, name=f"kube_service_{NAME}_shop_web", vip_subnet_id=subnet["id"])
    description = f"Floating IP for Kubernetes external service shop/web from cluster {NAME}"
    project.add(
        api.FLOATING_IPS, floating_network_id=public["id"], port_id=service["vip_port_id"], description=description
    )
    project.add(api.VOLUMES, name="pvc-1", size=1, metadata={"cinder.csi.openstack.org/cluster": NAME})

    purged, deleted, *again = play(checked(delete(purge_data=True)), delete(), *map(apply, neighbours))
    assert ("delete", "pvc-1") in changes(purged, "volume")
    assert [each["name"] for each in deleted["plan"]["kept"]] == ["pvc-1"]
    assert project.census() == before | {"volumes": before["volumes"] + 1}
    assert not any(result["changed"] for result in again)


def test_a_shared_network_is_tagged_and_left_as_it_was(project, play):
    network = project.add(api.NETWORKS, name="shared")
    subnet = project.add(api.SUBNETS, network_id=network["id"], cidr="10.10.0.0/24", ip_version=4, name="theirs")
    extra, other = (project.add(api.SECURITY_GROUPS, name=name) for name in ("extra", "of-a-controller"))
    before = project.census()

    def spec(**workers):
        subnets = [{"name": "zone-a", "zone": "zone-a", "type": "Private", "id": subnet["id"]}]
        return cluster(networkID=network["id"], subnets=subnets, groups=[group("nodes", **workers)])

    annotations = {"allowedAddressPair/0": "10.99.0.0/16", "osVolumeBoot": "true", "osVolumeSize": "30"}
    rich = spec(additionalSecurityGroups=["extra"], annotations=annotations)
    assert not play(apply(rich), apply(rich))[1]["changed"]
    assert project.get(api.SUBNETS, subnet["id"])["tags"] == [NAME]
    port = project.named(api.PORTS, "port-nodes-1-test-k8s-local")
    assert extra["id"] in port["security_groups"]
    project.update(api.PORTS, port["id"], {"security_groups": [*port["security_groups"], other["id"]]})

    play(apply(spec()))
    port = project.get(api.PORTS, port["id"])
    assert set(port["security_groups"]) == {other["id"], project.named(api.SECURITY_GROUPS, f"nodes.{NAME}")["id"]}
    assert port["allowed_address_pairs"] == []
    play(delete())
    assert project.census() == before
    assert project.get(api.SUBNETS, subnet["id"])["tags"] == project.get(api.NETWORKS, network["id"])["tags"] == []


def test_what_leaves_the_spec_goes(project, play):
    private = {"name": "zone-a", "zone": "zone-a", "type": "Private", "cidr": "10.10.0.0/20"}
    plain = cluster(balanced=True, subnets=[private])
    play(apply(plain))
    before = project.census()
    subnets = [private, {"name": "utility-zone-b", "zone": "zone-b", "type": "Utility"}]
    bastion = group("bastions", "Bastion", subnets=["utility-zone-b"])
    wider = cluster(balanced=True, subnets=subnets, groups=[group("nodes"), bastion], nodePortAccess=["10.1.0.0/16"])
    _added, again, _removed = play(
        apply(wider), apply(wider), apply(plain, purge_instance_groups=True, cloud_only=True)
    )
    assert not again["changed"]
    assert project.census() == before


def test_what_the_cloud_lacks_is_refused_at_once(sandbox, play):
    workers = group("nodes", image="nope", machineType="m9.huge", additionalSecurityGroups=["gone"])
    (result,) = play(refused(apply(cluster(groups=[workers], settings={"router": {"externalNetwork": "private"}}))))
    assert {error["path"].rpartition(".")[2] for error in result["errors"]} == {
        "image",
        "machineType",
        "additionalSecurityGroups",
        "externalNetwork",
    }
    assert sandbox.writes() == []


def run(step):
    result = CLOUDS["openstack"].start(step).result()
    return result.get("msg") if result.get("failed") else result["changed"]


def test_what_fails_after_it_was_accepted_is_made_anew(sandbox, project):
    """In the order in which they are made, so that each run repairs one failure and meets the next."""
    for kind in ("loadbalancers", "pools", "(listeners|members)"):
        sandbox.control("faults", late_failure=1, only=f"{kind}.create")
        assert "Failed to" in run("create")
    sandbox.control("faults")
    assert [run("create"), run("create")] == [True, False]
    (balancer,), (listener,), (pool,) = map(project.listed, (api.BALANCERS, api.LISTENERS, api.POOLS))
    (member,), (address,) = project.listed(api.MEMBERS.of(pool["id"])), project.listed(api.FLOATING_IPS)
    assert {part["provisioning_status"] for part in (balancer, listener, pool, member)} == {"ACTIVE"}
    assert (listener["default_pool_id"], address["port_id"]) == (pool["id"], balancer["vip_port_id"])

    sandbox.control("faults", late_failure=1, only="(loadbalancers|servers).delete")
    assert "could not delete" in run("delete")
    sandbox.control("faults")
    assert run("delete") is True
    assert project.listed(api.BALANCERS) == project.listed(api.SERVERS) == []


def test_a_volume_that_a_killed_run_left_to_fail_is_made_anew(sandbox, project):
    sandbox.control("faults", deny=True, only="volumes.create")
    assert run("create") is not True
    sandbox.control("faults", late_failure=1)
    metadata = {"KubernetesCluster": NAME, "k8s.io/etcd/main": "a/a"}
    volume = project.add(api.VOLUMES, name=f"a.etcd-main.{NAME}", size=20, metadata=metadata)
    sandbox.control("faults")
    assert run("create") is True
    assert project.named(api.VOLUMES, volume["name"])["id"] != volume["id"]
    assert [each["status"] for each in project.listed(api.VOLUMES)] == ["in-use"] * 2


def test_servers_that_take_no_metadata_do_not_stop_a_change(project):
    run("create")
    servers = project.servers().values()
    for server, action in zip(servers, ({"lock": None}, {"os-resetState": {"state": "error"}}), strict=True):
        project.call("POST", "compute", f"servers/{server['id']}/action", action)
    assert [run("change"), run("change")] == [True, False]
    assert {server["id"] for server in servers} < {server["id"] for server in project.servers().values()}
