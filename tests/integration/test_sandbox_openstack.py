"""The sandbox's OpenStack, as the real SDK sees it."""

import base64
import os

import openstack
import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control
from keystoneauth1.exceptions import ConnectFailure, Unauthorized
from openstack.exceptions import BadRequestException, ConflictException, HttpException, NotFoundException
from support.sandbox import BUCKET, eventually

# The SDK warns of its own use of what it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")


@pytest.fixture
def cloud(sandbox):
    with openstack.connect(load_yaml_config=False) as connection:
        yield connection


@pytest.fixture
def subnet(cloud):
    network = cloud.network.create_network(name="net")
    return cloud.network.create_subnet(network_id=network.id, cidr="10.0.0.0/24", ip_version=4)


def make_server(cloud, port, **more):
    flavor, image = cloud.compute.find_flavor("m1.medium"), cloud.image.find_image("ubuntu-24.04")
    return cloud.compute.create_server(
        name="server", flavor_id=flavor.id, image_id=image.id, networks=[{"port": port.id}], **more
    )


def test_an_application_credential_needs_its_secret(sandbox):
    def connect(secret):
        auth = {"application_credential_id": "sandbox-credential", "application_credential_secret": secret}
        auth["auth_url"] = os.environ["OS_AUTH_URL"].removesuffix("/v3")
        return openstack.connect(
            load_envvars=False, load_yaml_config=False, auth_type="v3applicationcredential", auth=auth
        )

    assert [zone.name for zone in connect("sandbox-secret").dns.zones()] == ["example.com."]
    with pytest.raises(Unauthorized):
        connect("wrong").session.get_token()


def test_what_is_in_use_cannot_be_deleted(cloud, subnet):
    neutron = cloud.network
    public, port = neutron.find_network("public"), neutron.create_port(network_id=subnet.network_id)
    with pytest.raises(NotFoundException, match="not reachable"):
        neutron.create_ip(floating_network_id=public.id, port_id=port.id)
    router = neutron.create_router(external_gateway_info={"network_id": public.id})
    neutron.add_interface_to_router(router, subnet=subnet.id)
    address = neutron.create_ip(floating_network_id=public.id, port_id=port.id)
    for delete, item in ((neutron.delete_router, router), (neutron.delete_subnet, subnet)):
        with pytest.raises(ConflictException):
            delete(item)
    neutron.delete_port(port)
    assert neutron.get_ip(address.id).port_id is None
    neutron.remove_interface_from_router(router, subnet=subnet.id)
    neutron.delete_network(subnet.network_id)
    assert [each.name for each in neutron.subnets()] == ["public-subnet"]


def test_security_group_rules(cloud):
    group = cloud.network.create_security_group(name="group")
    assert [rule["direction"] for rule in group.security_group_rules] == ["egress", "egress"]
    rule = {"security_group_id": group.id, "direction": "ingress", "protocol": "tcp"}
    with pytest.raises(ConflictException):
        list(cloud.network.create_security_group_rules([rule, rule | {"protocol": "6"}]))
    with pytest.raises(BadRequestException, match="ethertype"):
        cloud.network.create_security_group_rule(**rule, remote_ip_prefix="::/0")
    assert len(list(cloud.network.security_group_rules(security_group_id=group.id))) == 2


def test_every_list_is_whole_with_one_item_pages(cloud):
    for name in "abc":
        cloud.network.set_tags(cloud.network.create_network(name=name), ["ours"])
        cloud.block_storage.create_volume(name=name, size=1)
        cloud.object_store.put(f"{BUCKET}/{name}", data=b"")
    control("faults", one_item_pages=True)
    assert len(cloud.network.get("networks").json()["networks"]) == 1
    for listing in (
        cloud.network.networks(tags="ours"),
        cloud.block_storage.volumes(),
        cloud.object_store.objects(BUCKET),
    ):
        assert sorted(item.name for item in listing) == ["a", "b", "c"]
    records = cloud.dns.recordsets(cloud.dns.find_zone("example.com."))
    assert [len(list(each)) for each in (cloud.compute.flavors(), cloud.image.images(), records)] == [4, 3, 2]


def test_a_server_builds_and_holds_its_port_and_etcd_volume(cloud, subnet):
    ours = {"KubernetesCluster": "demo"}
    volume = cloud.block_storage.create_volume(size=1, metadata=ours | {"k8s.io/etcd/main": "a/a"})
    eventually(lambda: cloud.block_storage.get_volume(volume.id).status == "available")
    port = cloud.network.create_port(network_id=subnet.network_id)
    group = cloud.compute.create_server_group(name="group", policy="anti-affinity")
    server = make_server(cloud, port, metadata=ours | {"KopsRole": "ControlPlane"}, scheduler_hints={"group": group.id})
    server = cloud.compute.wait_for_server(server, interval=0.1)
    assert server.addresses["net"][0]["addr"] == port.fixed_ips[0]["ip_address"]
    assert cloud.compute.get_server_group(group.id).member_ids == [server.id]
    with pytest.raises(ConflictException):
        make_server(cloud, port)
    with pytest.raises(BadRequestException, match="attached"):
        cloud.block_storage.delete_volume(volume)
    cloud.compute.delete_server(server)
    eventually(lambda: not list(cloud.compute.servers()))
    assert cloud.network.get_port(port.id).device_id == ""
    assert cloud.block_storage.get_volume(volume.id).status == "available"


@pytest.mark.parametrize(
    "wrong",
    [
        {"metadata": {"k8s.io/role": "1"}},
        {"user_data": base64.b64encode(bytes(50000)).decode()},
        {"availability_zone": "elsewhere"},
        {"key_name": "missing"},
    ],
)
def test_a_bad_server_is_refused(cloud, subnet, wrong):
    with pytest.raises(BadRequestException):
        make_server(cloud, cloud.network.create_port(network_id=subnet.network_id), **wrong)
    assert not list(cloud.compute.servers())


def test_a_load_balancer_takes_one_change_at_a_time(cloud, subnet):
    octavia = cloud.load_balancer
    pool = {"protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "members": [{"address": "10.0.0.9", "protocol_port": 1}]}
    listener = {"protocol": "TCP", "protocol_port": 443, "default_pool": pool}
    balancer = octavia.create_load_balancer(vip_subnet_id=subnet.id, listeners=[listener])
    octavia.wait_for_load_balancer(balancer.id, interval=0.1)
    assert [member.address for member in octavia.members(balancer.pools[0]["id"])] == ["10.0.0.9"]
    with pytest.raises(BadRequestException, match="children"):
        octavia.delete_load_balancer(balancer.id)
    control("faults", lag=60)
    octavia.create_listener(load_balancer_id=balancer.id, protocol="TCP", protocol_port=1)
    with pytest.raises(ConflictException, match="immutable"):
        octavia.create_listener(load_balancer_id=balancer.id, protocol="TCP", protocol_port=2)


def test_record_sets_are_unique_and_within_their_zone(cloud):
    zone, record = cloud.dns.find_zone("example.com."), {"type": "A", "records": ["192.0.2.1"]}
    assert cloud.dns.create_recordset(zone, name="api.example.com.", **record).status == "PENDING"
    with pytest.raises(ConflictException):
        cloud.dns.create_recordset(zone, name="api.example.com.", **record)
    with pytest.raises(BadRequestException):
        cloud.dns.create_recordset(zone, name="api.example.org.", **record)


def test_swift_can_only_refuse_to_overwrite(cloud):
    def put(data, **headers):
        return cloud.object_store.put(f"{BUCKET}/a/b", data=data, headers=headers).status_code

    assert [put(b"1", **{"If-None-Match": "*"}) for _attempt in range(2)] == [201, 412]
    assert put(b"2", **{"If-Match": "stale"}) == 201
    control("faults", lag=60)
    assert cloud.object_store.get(f"{BUCKET}/a/b").content == b"2"
    put(b"3")
    assert cloud.object_store.get(f"{BUCKET}/a/b").content == b"2"
    assert cloud.object_store.get(f"{BUCKET}/a/b", headers={"X-Newest": "true"}).content == b"3"


def test_faults(cloud):
    control("faults", deny=True, only="networks")
    with pytest.raises(HttpException, match="403"):
        list(cloud.network.networks())
    control("faults", lost_reply=1)
    with pytest.raises(ConnectFailure):
        cloud.network.create_network(name="made")
    control("faults", expire_at_call=1)
    control("calls", clear=True)
    assert len(list(cloud.network.networks(name="made"))) == 1
    assert [call["status"] for call in control("calls")] == [401, 201, 200]


def test_what_was_accepted_can_end_in_error_and_be_deleted(cloud, subnet):
    control("faults", late_failure=1)
    server = make_server(cloud, cloud.network.create_port(network_id=subnet.network_id))
    volume = cloud.block_storage.create_volume(size=1)
    balancer = cloud.load_balancer.create_load_balancer(vip_subnet_id=subnet.id)
    eventually(lambda: cloud.load_balancer.get_load_balancer(balancer.id).provisioning_status == "ERROR")
    assert cloud.compute.get_server(server).status == "ERROR"
    assert cloud.block_storage.get_volume(volume).status == "error"
    control("faults")
    cloud.block_storage.delete_volume(volume)
    cloud.load_balancer.delete_load_balancer(balancer.id)
    eventually(lambda: not list(cloud.load_balancer.load_balancers()))
    assert not list(cloud.block_storage.volumes())
