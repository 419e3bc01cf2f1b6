import pytest
from support.manifests import NAME, REGION, cluster, group
from support.playbooks import checked, refused, task

ZONE = f"{REGION}a"
PRIVATE = {"name": "a", "type": "Private", "zone": ZONE, "cidr": "10.10.32.0/19"}
UTILITY = {"name": "utility-a", "type": "Utility", "zone": ZONE, "cidr": "10.10.4.0/22"}


def converge(documents, **options):
    return task("kops_cluster", definition=documents, **options)


def delete(name=NAME):
    return task("kops_cluster", name=name, state="absent")


def where(name, value):
    return {"Filters": [{"Name": name, "Values": [value]}]}


def tags(item):
    return {tag["Key"]: tag["Value"] for tag in item.get("Tags", [])}


def tagged(resource_type, mapping):
    listed = [{"Key": key, "Value": value} for key, value in mapping.items()]
    return {"TagSpecifications": [{"ResourceType": resource_type, "Tags": listed}]}


def one(ec2, things, name):
    listing = things.title().replace("_", "")
    (found,) = getattr(ec2, f"describe_{things}")(**where("tag:Name", name))[listing]
    return found


def ingress(ec2, group_id):
    rules = ec2.describe_security_group_rules(**where("group-id", group_id))["SecurityGroupRules"]
    return {
        (rule["FromPort"], rule.get("CidrIpv4") or rule["ReferencedGroupInfo"]["GroupId"])
        for rule in rules
        if not rule["IsEgress"]
    }


def allow(ec2, group_id, port, cidr, **description):
    rule = {"IpProtocol": "tcp", "FromPort": port, "ToPort": port, "IpRanges": [{"CidrIp": cidr, **description}]}
    ec2.authorize_security_group_ingress(GroupId=group_id, IpPermissions=[rule])


def actions(result):
    return {(change["action"], change["kind"], change["name"]) for change in result["plan"]["changes"]}


def network_inventory(sandbox):
    ec2, elbv2 = sandbox.aws("ec2"), sandbox.aws("elbv2")
    return {
        "vpcs": {vpc["VpcId"] for vpc in ec2.describe_vpcs()["Vpcs"]},
        "subnets": {subnet["SubnetId"] for subnet in ec2.describe_subnets()["Subnets"]},
        "groups": {item["GroupId"] for item in ec2.describe_security_groups()["SecurityGroups"]},
        "addresses": {item["AllocationId"] for item in ec2.describe_addresses()["Addresses"]},
        "balancers": {item["LoadBalancerName"] for item in elbv2.describe_load_balancers()["LoadBalancers"]},
        "targets": {item["TargetGroupName"] for item in elbv2.describe_target_groups()["TargetGroups"]},
    }


def test_what_leaves_the_spec_leaves_the_cloud_and_what_others_added_stays(sandbox, play):
    ec2 = sandbox.aws("ec2")
    hub = ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    rich = cluster(
        groups=[group("nodes"), group("bastions", "Bastion", subnets=["utility-a"])],
        subnets=[PRIVATE | {"additionalRoutes": [{"cidr": "10.50.0.0/16", "target": hub}]}, UTILITY],
        additionalNetworkCIDRs=["10.20.0.0/16"],
        nodePortAccess=["198.51.100.0/24"],
        cloudLabels={"team": "shop"},
    )
    plain = converge(cluster(subnets=[PRIVATE, UTILITY], sshAccess=["192.0.2.0/24"]), purge_instance_groups=True)
    play(converge(rich))
    table = one(ec2, "route_tables", f"private-{ZONE}.{NAME}")["RouteTableId"]
    ec2.create_route(RouteTableId=table, DestinationCidrBlock="10.60.0.0/16", TransitGatewayId=hub)
    ec2.create_tags(Resources=[table], Tags=[{"Key": "audited", "Value": "yes"}])

    _stripped, settled = play(plain, plain)

    assert not settled["changed"]
    private = one(ec2, "route_tables", f"private-{ZONE}.{NAME}")
    assert {route.get("DestinationCidrBlock") for route in private["Routes"]} & {"10.50.0.0/16", "10.60.0.0/16"} == {
        "10.60.0.0/16"
    }
    assert tags(private).keys() & {"team", "audited"} == {"audited"}
    ranges = one(ec2, "vpcs", NAME)["CidrBlockAssociationSet"]
    assert [r["CidrBlock"] for r in ranges if r["CidrBlockState"]["State"] == "associated"] == ["10.10.0.0/16"]
    from_outside = {
        rule for rule in ingress(ec2, one(ec2, "security_groups", f"nodes.{NAME}")["GroupId"]) if rule[0] > 0
    }
    assert from_outside == {(22, "192.0.2.0/24")}
    groups = ec2.describe_security_groups()["SecurityGroups"]
    assert not [item for item in groups if item["GroupName"].startswith("bastion")]
    assert not [
        name for kind in ("balancers", "targets") for name in network_inventory(sandbox)[kind] if "bastion" in name
    ]


def test_drift_shows_in_the_plan_and_is_repaired(sandbox, play):
    ec2, elbv2 = sandbox.aws("ec2"), sandbox.aws("elbv2")
    step = converge(cluster())
    play(step)
    nodes = one(ec2, "security_groups", f"nodes.{NAME}")["GroupId"]
    allow(ec2, nodes, 22, "203.0.113.0/24")
    allow(ec2, nodes, 9100, "203.0.113.0/24")
    allow(ec2, nodes, 22, "192.0.2.0/24", Description="kubernetes.io/rule/nlb/client=shop")
    ec2.delete_route(RouteTableId=one(ec2, "route_tables", NAME)["RouteTableId"], DestinationCidrBlock="0.0.0.0/0")
    ec2.create_tags(
        Resources=[one(ec2, "subnets", f"a.{NAME}")["SubnetId"]], Tags=[{"Key": "SubnetType", "Value": "x"}]
    )
    (balancer,) = elbv2.describe_load_balancers()["LoadBalancers"]
    listeners = elbv2.describe_listeners(LoadBalancerArn=balancer["LoadBalancerArn"])["Listeners"]
    elbv2.delete_listener(ListenerArn=next(item["ListenerArn"] for item in listeners if item["Port"] == 443))

    planned, _repaired, settled = play(checked(step), step, step)

    assert actions(planned) == {
        ("delete", "security-group-rule", f"nodes.{NAME} tcp 22 from 203.0.113.0/24"),
        ("create", "route", f"{NAME} 0.0.0.0/0"),
        ("update", "subnet", f"a.{NAME}"),
        ("create", "listener", f"api.{NAME}:443"),
    }
    assert not settled["changed"]
    assert {(9100, "203.0.113.0/24"), (22, "192.0.2.0/24")} <= ingress(ec2, nodes)


@pytest.mark.parametrize("borrowed", ["subnet", "nat"])
def test_what_is_borrowed_survives_without_the_clusters_tags_and_rules(sandbox, play, borrowed):
    ec2 = sandbox.aws("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.10.0.0/16")["Vpc"]["VpcId"]
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(VpcId=vpc, InternetGatewayId=gateway)
    subnet = ec2.create_subnet(VpcId=vpc, AvailabilityZone=ZONE, CidrBlock="10.10.8.0/22")["Subnet"]["SubnetId"]
    address = ec2.allocate_address(Domain="vpc")["AllocationId"]
    nat = ec2.create_nat_gateway(SubnetId=subnet, AllocationId=address)["NatGateway"]["NatGatewayId"]
    shared = ec2.create_security_group(VpcId=vpc, GroupName="workers", Description="workers")["GroupId"]
    allow(ec2, shared, 22, "0.0.0.0/0")
    allow(ec2, shared, 22, "192.0.2.0/24")
    before = network_inventory(sandbox)
    subnets = {
        "nat": [PRIVATE | {"egress": nat}, UTILITY],
        "subnet": [{"name": "a", "type": "Public", "zone": ZONE, "id": subnet}],
    }
    step = converge(
        cluster(
            groups=[group("nodes", securityGroupOverride=shared)],
            networkID=vpc,
            subnets=subnets[borrowed],
            nodePortAccess=["198.51.100.0/24"],
        )
    )

    _created, same = play(step, step)
    assert not same["changed"]
    assert (30000, "198.51.100.0/24") in ingress(ec2, shared)
    play(delete())

    assert network_inventory(sandbox) == before
    assert ingress(ec2, shared) == {(22, "0.0.0.0/0"), (22, "192.0.2.0/24")}
    rules = ec2.describe_security_group_rules(**where("group-id", shared))["SecurityGroupRules"]
    assert [(rule["CidrIpv4"], tags(rule)) for rule in rules if rule["IsEgress"]] == [("0.0.0.0/0", {})]
    (survivor,) = ec2.describe_nat_gateways(NatGatewayIds=[nat])["NatGateways"]
    assert (survivor["State"], tags(survivor)) == ("available", {})
    assert NAME not in str(ec2.describe_subnets(SubnetIds=[subnet])["Subnets"])


@pytest.mark.thorough
def test_a_blocked_delete_names_the_blocker_and_keeps_the_spec(sandbox, play):
    ec2 = sandbox.aws("ec2")
    other = ec2.create_vpc(CidrBlock="10.99.0.0/16")["Vpc"]["VpcId"]
    before = network_inventory(sandbox)
    play(converge(cluster()))
    subnet = one(ec2, "subnets", f"a.{NAME}")
    interface = ec2.create_network_interface(SubnetId=subnet["SubnetId"], Description="database")["NetworkInterface"]
    peering = ec2.create_vpc_peering_connection(VpcId=other, PeerVpcId=subnet["VpcId"])["VpcPeeringConnection"]
    ec2.accept_vpc_peering_connection(VpcPeeringConnectionId=peering["VpcPeeringConnectionId"])

    (failed,) = play(refused(delete()))
    assert f"{interface['NetworkInterfaceId']} (database)" in failed["msg"]
    ec2.delete_network_interface(NetworkInterfaceId=interface["NetworkInterfaceId"])
    (failed,) = play(refused(delete()))
    assert peering["VpcPeeringConnectionId"] in failed["msg"]
    assert "config" in sandbox.files()
    ec2.delete_vpc_peering_connection(VpcPeeringConnectionId=peering["VpcPeeringConnectionId"])
    play(delete())

    assert network_inventory(sandbox) == before


def test_delete_takes_what_controllers_made_and_spares_the_neighbours(sandbox, play):
    ec2, elb = sandbox.aws("ec2"), sandbox.aws("elb")
    neighbours = [converge(cluster(name)) for name in (f"{NAME}-2", f"x.{NAME}")]
    play(*neighbours)
    before = network_inventory(sandbox)
    play(converge(cluster()))
    subnet, owned = one(ec2, "subnets", f"a.{NAME}"), {f"kubernetes.io/cluster/{NAME}": "owned"}
    service = ec2.create_security_group(
        VpcId=subnet["VpcId"], GroupName="k8s-elb-1", Description="shop", **tagged("security-group", owned)
    )["GroupId"]
    ec2.authorize_security_group_ingress(
        GroupId=one(ec2, "security_groups", f"masters.{NAME}")["GroupId"],
        IpPermissions=[{"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": service}]}],
    )
    elb.create_load_balancer(
        LoadBalancerName="a1b2",
        Subnets=[subnet["SubnetId"]],
        SecurityGroups=[service],
        Listeners=[{"Protocol": "TCP", "LoadBalancerPort": 80, "InstancePort": 30080}],
        Tags=[{"Key": key, "Value": value} for key, value in owned.items()],
    )
    sandbox.aws("elbv2").create_target_group(
        Name="k8s-shop",
        Protocol="TCP",
        Port=80,
        VpcId=subnet["VpcId"],
        Tags=[{"Key": "elbv2.k8s.aws/cluster", "Value": NAME}],
    )
    left = tagged("network-interface", {"cluster.k8s.amazonaws.com/name": NAME})
    ec2.create_network_interface(SubnetId=subnet["SubnetId"], **left)

    same, _deleted, *others = play(converge(cluster()), delete(), *neighbours)

    assert not same["changed"]
    assert [result["changed"] for result in others] == [False, False]
    assert network_inventory(sandbox) == before
    assert elb.describe_load_balancers()["LoadBalancerDescriptions"] == []


def test_records_of_controllers_stay_until_the_cluster_goes(sandbox, play):
    route53, name = sandbox.aws("route53"), "a.shop.test"
    zone = route53.create_hosted_zone(Name="shop.test.", CallerReference="shop")["HostedZone"]["Id"]
    step = converge(cluster(name, topology={"dns": {"type": "Public"}}))

    def put(host, record_type, value):
        record = {"Name": host, "Type": record_type, "TTL": 60, "ResourceRecords": [{"Value": value}]}
        changes = [{"Action": "UPSERT", "ResourceRecordSet": record}]
        route53.change_resource_record_sets(HostedZoneId=zone, ChangeBatch={"Changes": changes})

    def records():
        listed = route53.list_resource_record_sets(HostedZoneId=zone)["ResourceRecordSets"]
        return {(item["Name"].rstrip("."), item["Type"]) for item in listed if item["Type"] not in ("NS", "SOA")}

    for host in (f"api.x.{name}", f"etcd-a.internal.x.{name}", "api.a-2.shop.test", f"wiki.{name}"):
        put(host, "A", "192.0.2.1")
    put("blog.shop.test", "TXT", f'"heritage=external-dns,external-dns/owner=kops-{name}-2"')
    foreign = records()
    play(step)
    assert {(f"api.{name}", "A"), (f"api.{name}", "AAAA"), (f"api.internal.{name}", "A")} <= records()
    put(f"api.internal.{name}", "A", "10.10.0.7")
    put("www.shop.test", "A", "192.0.2.2")
    put("a-www.shop.test", "TXT", f'"heritage=external-dns,external-dns/owner=kops-{name},external-dns/resource=x"')

    same, _deleted = play(step, delete(name))

    assert not same["changed"]
    assert records() == foreign


def test_a_private_zone_that_was_made_for_the_cluster_goes_with_it(sandbox, play):
    route53, name = sandbox.aws("route53"), "a.inside.test"
    before = route53.list_hosted_zones()["HostedZones"]
    step = converge(cluster(name, topology={"dns": {"type": "Private"}}, dnsZone="inside.test"))

    created, same, _deleted = play(step, step, delete(name))

    assert ("create", "dns-zone", f"of {name}") in actions(created)
    assert not same["changed"]
    assert route53.list_hosted_zones()["HostedZones"] == before


def test_a_dropped_subnet_keeps_its_way_out_while_instances_run_in_it(sandbox, play):
    ec2 = sandbox.aws("ec2")
    first = [PRIVATE, UTILITY]
    second = [
        subnet | {"name": subnet["name"][:-1] + "b", "zone": f"{REGION}b", "cidr": cidr}
        for subnet, cidr in zip(first, ["10.10.64.0/19", "10.10.8.0/22"], strict=True)
    ]
    play(converge(cluster(groups=[group("nodes", subnets=["b"])], subnets=first + second)))
    old = one(ec2, "subnets", f"b.{NAME}")["SubnetId"]
    marks = {f"kubernetes.io/cluster/{NAME}": "owned", "kops.k8s.io/instancegroup": "nodes"}
    image = ec2.describe_images()["Images"][0]["ImageId"]
    ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1, SubnetId=old, **tagged("instance", marks))

    (moved,) = play(converge(cluster(subnets=first)))

    assert not [change for change in actions(moved) if change[0] == "delete"]
    kept = str(moved["plan"]["kept"])
    assert all(name in kept for name in (f"b.{NAME}", f"utility-b.{NAME}", f"private-{REGION}b.{NAME}"))
