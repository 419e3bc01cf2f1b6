"""What the spec gives to somebody else stays, and so does what others add to the cluster's resources."""

import json

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._openstack import api
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster
from support import gce, openstack
from support.manifests import NAME, REGION, SSH_KEY, cluster, group
from support.playbooks import task
from support.runs import run_here
from support.stand_in import StandIn

STORE, ZONE = "s3://kops-state", f"{REGION}a"
PRIVATE = {"name": "a", "type": "Private", "zone": ZONE, "cidr": "10.10.32.0/19"}
UTILITY = {"name": "u", "type": "Utility", "zone": ZONE, "cidr": "10.10.4.0/22"}
EXTERNAL = {"egress": "External"}


def attempt(documents=None, store=STORE, **options):
    wanted = {"definition": documents} if documents else {"name": NAME, "state": "absent"}
    return run_here(kops_cluster, state_store=store, **wanted, **options)


def run(documents=None, store=STORE, **options):
    """Without documents, it deletes the cluster."""
    result = attempt(documents, store, **options)
    assert not result.get("failed"), result["msg"]
    return result


def kept(result):
    return {(entry["kind"], entry["name"]) for entry in result["plan"]["kept"]}


def deleted(result):
    return {(each["kind"], each["name"]) for each in result["plan"]["changes"] if each["action"] == "delete"}


def named(ec2, things, name):
    where = {"Filter" if things == "nat_gateways" else "Filters": [{"Name": "tag:Name", "Values": [name]}]}
    (found,) = getattr(ec2, f"describe_{things}")(**where)[things.title().replace("_", "")]
    return found


def routing(ec2):
    tables = [named(ec2, "route_tables", name) for name in (NAME, f"private-{ZONE}.{NAME}")]
    gateway = named(ec2, "nat_gateways", f"{ZONE}.{NAME}")
    return {
        "tables": [(table["Routes"], table["Associations"]) for table in tables],
        "nat": (gateway["NatGatewayId"], gateway["State"]),
        "address": named(ec2, "addresses", f"{ZONE}.{NAME}")["AllocationId"],
        "internet": named(ec2, "internet_gateways", NAME)["Attachments"],
    }


def assert_cluster_is_gone(sandbox):
    assert sandbox.files() == []
    assert sandbox.aws("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"] == []


def test_external_egress_keeps_the_routing_through_a_delete(sandbox, play, tmp_path):
    ec2 = sandbox.aws("ec2")
    hub = ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]
    route = {"additionalRoutes": [{"cidr": "10.50.0.0/16", "target": hub}]}
    run(cluster(subnets=[PRIVATE | route, UTILITY]))
    table = named(ec2, "route_tables", f"private-{ZONE}.{NAME}")["RouteTableId"]
    ec2.replace_route(RouteTableId=table, DestinationCidrBlock="0.0.0.0/0", TransitGatewayId=hub)
    before = routing(ec2)

    (private,) = play(task("kops_cluster", definition=cluster(subnets=[PRIVATE | EXTERNAL, UTILITY])))
    all_external = cluster(subnets=[PRIVATE | EXTERNAL, UTILITY | EXTERNAL])
    everything = run(all_external)
    sandbox.writes()
    again = run(all_external)

    assert not (again["changed"] or sandbox.writes() or deleted(private) or deleted(everything))
    assert {("route-table", f"private-{ZONE}.{NAME}"), ("nat-gateway", f"{ZONE}.{NAME}")} <= kept(private)
    assert ("internet-gateway", NAME) in kept(everything) - kept(private)

    vpc = named(ec2, "vpcs", NAME)["VpcId"]
    kops = StandIn(tmp_path / "kops", delete={"out": f"TYPE\tNAME\tID\nvpc\t{NAME}\t{vpc}\n\n"})
    refusal = attempt(**kops.options)
    assert (refusal["errors"][0]["path"], kops.actions) == ("engine", [])
    assert vpc in refusal["msg"]

    assert {("vpc", NAME), ("subnet", f"u.{NAME}"), ("elastic-ip", f"{ZONE}.{NAME}")} <= kept(run())
    assert routing(ec2) == before
    assert_cluster_is_gone(sandbox)


def test_what_the_cluster_made_stays_once_the_spec_names_it(sandbox):
    ec2, iam = sandbox.aws("ec2"), sandbox.aws("iam")
    key = {"apiVersion": "kops.k8s.io/v1alpha2", "kind": "SSHCredential", "spec": {"publicKey": SSH_KEY}}
    run([*cluster(subnets=[PRIVATE, UTILITY]), key | {"metadata": {"name": "admin"}}])
    nat = named(ec2, "nat_gateways", f"{ZONE}.{NAME}")["NatGatewayId"]
    nodes, masters = (named(ec2, "security_groups", f"{role}.{NAME}")["GroupId"] for role in ("nodes", "masters"))
    profile = iam.get_instance_profile(InstanceProfileName=f"nodes.{NAME}")["InstanceProfile"]["Arn"]
    (pair,) = (pair["KeyName"] for pair in ec2.describe_key_pairs()["KeyPairs"])
    target = sandbox.aws("elbv2").describe_target_groups()["TargetGroups"][0]["TargetGroupArn"]
    workers = group(
        "nodes",
        iam={"profile": profile},
        securityGroupOverride=nodes,
        additionalSecurityGroups=[masters],
        externalLoadBalancers=[{"targetGroupArn": target}],
    )
    handed = cluster(groups=[workers], subnets=[PRIVATE | {"egress": nat}, UTILITY], sshKeyName=pair)

    first = run(handed)
    assert not deleted(first)
    assert {("nat-gateway", nat), ("security-group", nodes), ("key-pair", pair), ("iam-role", f"nodes.{NAME}")} <= kept(
        first
    )
    assert not run(handed)["changed"]
    run()

    assert named(ec2, "nat_gateways", f"{ZONE}.{NAME}")["State"] == "available"
    assert named(ec2, "addresses", f"{ZONE}.{NAME}")
    assert named(ec2, "internet_gateways", NAME)["Attachments"]
    assert all(
        each["IpPermissions"] for each in ec2.describe_security_groups(GroupIds=[nodes, masters])["SecurityGroups"]
    )
    assert ec2.describe_key_pairs(KeyNames=[pair])["KeyPairs"]
    assert sandbox.aws("elbv2").describe_target_groups(TargetGroupArns=[target])["TargetGroups"]
    assert iam.get_instance_profile(InstanceProfileName=f"nodes.{NAME}")["InstanceProfile"]["Roles"]
    assert iam.list_role_policies(RoleName=f"nodes.{NAME}")["PolicyNames"]
    assert f"masters.{NAME}" not in [role["RoleName"] for role in iam.list_roles()["Roles"]]
    assert_cluster_is_gone(sandbox)


def test_another_way_out_leaves_the_nat_gateway_until_the_cluster_goes(sandbox):
    ec2 = sandbox.aws("ec2")
    run(cluster(subnets=[PRIVATE, UTILITY]))
    subnet, image = named(ec2, "subnets", f"u.{NAME}")["SubnetId"], ec2.describe_images()["Images"][0]["ImageId"]
    (instance,) = ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1, SubnetId=subnet)["Instances"]

    through_instance = cluster(subnets=[PRIVATE | {"egress": instance["InstanceId"]}, UTILITY])
    rerouted = run(through_instance, allow_risks=["egress-removed"])
    ended = run()

    assert not deleted(rerouted)
    assert ("nat-gateway", f"{ZONE}.{NAME}") in kept(rerouted) & deleted(ended)
    assert {("subnet", f"u.{NAME}"), ("internet-gateway", NAME)} <= kept(ended)
    assert_cluster_is_gone(sandbox)


def test_a_network_is_handed_over_only_by_its_own_ids(sandbox):
    ec2 = sandbox.aws("ec2")
    other = ec2.create_vpc(CidrBlock="10.10.0.0/16")["Vpc"]["VpcId"]
    run(cluster(subnets=[PRIVATE, UTILITY]))
    vpc, before = named(ec2, "vpcs", NAME)["VpcId"], routing(ec2)
    ids = [named(ec2, "subnets", f"{name}.{NAME}")["SubnetId"] for name in "au"]
    subnets = [subnet | {"id": identity} for subnet, identity in zip([PRIVATE, UTILITY], ids, strict=True)]
    sandbox.writes()

    assert f"give {vpc} to hand that over" in attempt(cluster(networkID=other, subnets=[PRIVATE, UTILITY]))["msg"]
    assert not sandbox.writes()
    handed = cluster(networkID=vpc, subnets=subnets)
    assert {("vpc", vpc), ("subnet", ids[0]), ("nat-gateway", f"{ZONE}.{NAME}")} <= kept(run(handed))
    assert not run(handed)["changed"]
    run()

    assert routing(ec2) == before
    assert_cluster_is_gone(sandbox)


def test_what_others_added_on_aws_stays(sandbox):
    events, sqs, iam, scaling = map(sandbox.aws, ("events", "sqs", "iam", "autoscaling"))
    account = {
        "name": "shop",
        "namespace": "shop",
        "aws": {"inlinePolicy": '[{"Effect":"Allow","Action":"s3:Get*","Resource":"*"}]'},
    }
    spec = cluster(
        iam={"legacy": False, "serviceAccountExternalPermissions": [account]},
        serviceAccountIssuerDiscovery={"discoveryStore": f"{STORE}/discovery", "enableAWSOIDCProvider": True},
    )
    run(spec)
    (rule,) = (rule for rule in events.list_rules()["Rules"] if "Spot" in rule["Name"])
    alert = {"Id": "alert", "Arn": f"arn:aws:sns:{REGION}:123456789012:alerts"}
    events.put_targets(Rule=rule["Name"], Targets=[alert])
    events.tag_resource(ResourceARN=rule["Arn"], Tags=[{"Key": "audited", "Value": "yes"}])
    (queue,) = sqs.list_queues()["QueueUrls"]
    policy = json.loads(sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["Policy"])["Attributes"]["Policy"])
    policy["Statement"].append({"Sid": "audit", "Effect": "Allow", "Principal": {"AWS": "1"}, "Action": "sqs:Get*"})
    sqs.set_queue_attributes(QueueUrl=queue, Attributes={"Policy": json.dumps(policy)})
    document = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}
    arn = iam.create_policy(PolicyName="theirs", PolicyDocument=json.dumps(document))["Policy"]["Arn"]
    iam.attach_role_policy(RoleName=f"shop.shop.sa.{NAME}", PolicyArn=arn)
    iam.put_role_permissions_boundary(RoleName=f"nodes.{NAME}", PermissionsBoundary=arn)
    (workers,) = scaling.describe_auto_scaling_groups(AutoScalingGroupNames=[f"nodes.{NAME}"])["AutoScalingGroups"]
    metrics = [each["Metric"] for each in workers["EnabledMetrics"]] + ["GroupTotalCapacity"]
    scaling.enable_metrics_collection(AutoScalingGroupName=f"nodes.{NAME}", Metrics=metrics, Granularity="1Minute")

    assert run(spec)["plan"]["changes"] == []

    events.put_targets(Rule=rule["Name"], Targets=[alert | {"Id": "1"}])
    run(spec)
    assert [target["Arn"].split(":")[2] for target in events.list_targets_by_rule(Rule=rule["Name"])["Targets"]].count(
        "sns"
    ) == 2
    assert not run(spec)["changed"]


@pytest.mark.parametrize("how", ["egress", "ids"])
def test_on_gce(sandbox, how):
    google, name = gce.Google(), NAME.replace(".", "-")
    subnet = {"name": "a", "type": "Private", "region": gce.REGION, "cidr": "10.0.16.0/20"}
    run(gce.cluster(subnets=[subnet]), gce.STORE)
    router = google.named("routers")
    pool = google.make("targetPools", "theirs")
    (manager,) = (each for key, each in google.named("instanceGroupManagers").items() if "nodes" in key)
    google.compute.write("POST", f"{manager['selfLink']}/setTargetPools", {"targetPools": [pool]})
    (account,) = (line for line in google.everything() if line.startswith("control-plane-"))
    grants = {grant for grant in google.grants() if account in grant}
    fields = {
        "egress": {"subnets": [subnet | EXTERNAL]},
        "ids": {"subnets": [subnet | {"id": f"a-{name}"}], "networkID": name},
    }
    handed = gce.cluster(cloudConfig={"gceServiceAccount": account}, **fields[how])

    assert {("router", f"nat-{name}"), ("service-account", account)} <= kept(run(handed, gce.STORE))
    assert google.named("instanceGroupManagers")[manager["name"]]["targetPools"] == [pool]
    assert not run(handed, gce.STORE)["changed"]
    run(store=gce.STORE)

    assert google.named("routers") == router
    assert {f"networks {name}", f"subnetworks a-{name}", account, *grants} <= google.everything()
    assert not google.named("instanceGroupManagers")


def test_a_gce_router_that_serves_other_subnets_too_keeps_the_external_one(sandbox):
    def spec(count, **first):
        subnets = [
            {"name": name, "type": "Private", "region": gce.REGION, "cidr": f"10.0.{16 * number}.0/20"}
            for number, name in enumerate("abc"[:count], 1)
        ]
        return gce.cluster(subnets=[subnets[0] | first, *subnets[1:]])

    run(spec(2), gce.STORE)
    run(spec(3, **EXTERNAL), gce.STORE)

    (router,) = gce.Google().named("routers").values()
    assert len(router["nats"][0]["subnetworks"]) == 3
    assert not run(spec(3, **EXTERNAL), gce.STORE)["changed"]


def test_on_openstack(sandbox):
    project = openstack.Project()
    run(openstack.cluster(), openstack.STORE)
    network, subnet = project.named(api.NETWORKS, NAME), project.named(api.SUBNETS, f"zone-a.{NAME}")
    port = project.named(api.PORTS, "port-nodes-1-test-k8s-local")
    project.update(api.PORTS, port["id"], {"allowed_address_pairs": [{"ip_address": "100.96.1.0/24"}]})
    assert not run(openstack.cluster(), openstack.STORE)["changed"]
    (router,), (pair,) = project.listed(api.ROUTERS), project.listed(api.KEY_PAIRS)
    handed = openstack.cluster(
        networkID=network["id"],
        subnets=[{"name": "zone-a", "zone": "zone-a", "type": "Public", "id": subnet["id"]}],
        groups=[openstack.group("nodes", additionalSecurityGroups=[f"nodes.{NAME}"])],
        sshKeyName=pair["name"],
    )

    first = run(handed, openstack.STORE)
    assert {("router", router["name"]), ("subnet", subnet["id"]), ("network", network["id"])} <= kept(first)
    assert not deleted(first)
    assert not run(handed, openstack.STORE)["changed"]
    run(store=openstack.STORE)

    assert project.listed(api.PORTS, device_id=router["id"], network_id=network["id"])
    assert project.named(api.SECURITY_GROUPS, f"nodes.{NAME}")
    assert project.listed(api.KEY_PAIRS)
    assert not project.servers()
