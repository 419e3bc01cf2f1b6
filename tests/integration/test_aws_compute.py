import json

from support.manifests import NAME, REGION, cluster, group
from support.playbooks import checked, refused, task

NODES = f"nodes.{NAME}"
STATEMENTS = json.dumps([{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "*"}])
KINDS = ("autoscaling-group", "event-rule", "iam-role", "instance-profile", "launch-template", "queue", "volume")


def converge(documents, **options):
    return task("kops_cluster", definition=documents, **options)


def delete(**options):
    return task("kops_cluster", name=NAME, state="absent", **options)


def changed_fields(result):
    return {
        (change["kind"], field["field"])
        for change in result["plan"]["changes"]
        for field in change["fields"]
        if change["kind"] in KINDS
    }


def scaling_groups(sandbox):
    groups = sandbox.aws("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    return {found["AutoScalingGroupName"]: found for found in groups}


def volumes(sandbox):
    return [volume for volume in sandbox.aws("ec2").describe_volumes()["Volumes"] if not volume["Attachments"]]


def tagged(resource_type, tags):
    return [{"ResourceType": resource_type, "Tags": [{"Key": key, "Value": value} for key, value in tags.items()]}]


def test_what_leaves_the_spec_leaves_the_cloud(sandbox, play):
    iam = sandbox.aws("iam")
    document = json.dumps({"Version": "2012-10-17", "Statement": json.loads(STATEMENTS)})
    policy = iam.create_policy(PolicyName="extra", PolicyDocument=document)["Policy"]["Arn"]
    account = {"name": "web", "namespace": "shop", "aws": {"policyARNs": [policy]}}
    rich = cluster(
        groups=[
            group("nodes", warmPool={"enableLifecycleHook": True}, suspendProcesses=["AZRebalance"]),
            group("batch", size=0),
        ],
        additionalPolicies={"node": STATEMENTS},
        externalPolicies={"node": [policy]},
        cloudLabels={"team": "shop"},
        iam={"permissionsBoundary": policy, "serviceAccountExternalPermissions": [account]},
        serviceAccountIssuerDiscovery={"discoveryStore": "s3://kops-state/discovery", "enableAWSOIDCProvider": True},
    )
    options = {"purge_instance_groups": True, "allow_risks": ["issuer-changed"]}
    plain = converge(cluster(nodeTerminationHandler={"enabled": False}), **options)

    _created, same, _stripped, settled = play(converge(rich), converge(rich), plain, plain)

    assert not same["changed"]
    assert not settled["changed"]
    assert {role["RoleName"] for role in iam.list_roles()["Roles"]} == {NODES, f"masters.{NAME}"}
    assert iam.list_role_policies(RoleName=NODES)["PolicyNames"] == [NODES]
    assert iam.list_attached_role_policies(RoleName=NODES)["AttachedPolicies"] == []
    assert "PermissionsBoundary" not in iam.get_role(RoleName=NODES)["Role"]
    assert iam.list_open_id_connect_providers()["OpenIDConnectProviderList"] == []
    assert not sandbox.aws("sqs").list_queues().get("QueueUrls")
    assert sandbox.aws("events").list_rules()["Rules"] == []
    groups = scaling_groups(sandbox)
    assert set(groups) == {NODES, f"control-a.masters.{NAME}"}
    assert len(sandbox.aws("ec2").describe_launch_templates()["LaunchTemplates"]) == 2
    assert not groups[NODES].get("WarmPoolConfiguration")
    assert groups[NODES]["SuspendedProcesses"] == []
    assert sandbox.aws("autoscaling").describe_lifecycle_hooks(AutoScalingGroupName=NODES)["LifecycleHooks"] == []
    for holder in (groups[NODES], iam.get_role(RoleName=NODES)["Role"], *volumes(sandbox)):
        assert "team" not in {tag["Key"] for tag in holder["Tags"]}


def test_drift_is_repaired_and_the_autoscalers_capacity_is_kept(sandbox, play):
    step = converge(cluster(groups=[group("nodes", maxSize=4)]))
    play(step)
    autoscaling, ec2, iam = (sandbox.aws(service) for service in ("autoscaling", "ec2", "iam"))
    autoscaling.update_auto_scaling_group(AutoScalingGroupName=NODES, MaxSize=9, DesiredCapacity=3)
    autoscaling.delete_lifecycle_hook(AutoScalingGroupName=NODES, LifecycleHookName="nodes-NTHLifecycleHook")
    iam.delete_role_policy(RoleName=NODES, PolicyName=NODES)
    iam.remove_role_from_instance_profile(InstanceProfileName=NODES, RoleName=NODES)
    sandbox.aws("events").disable_rule(Name=f"{NAME}-SpotInterruption")
    ec2.create_tags(
        Resources=[scaling_groups(sandbox)[NODES]["LaunchTemplate"]["LaunchTemplateId"]],
        Tags=[{"Key": "x", "Value": "y"}],
    )

    sandbox.writes()
    (seen,) = play(checked(step))
    assert seen["changed"] and sandbox.writes() == []
    _repaired, settled = play(step, step)

    fields = [field for change in seen["plan"]["changes"] for field in change["fields"]]
    assert {"field": "maxSize", "before": 9, "after": 4} in fields
    assert changed_fields(seen) == {
        ("autoscaling-group", "maxSize"),
        ("autoscaling-group", "hooks.nodes-NTHLifecycleHook"),
        ("iam-role", f"policies.{NODES}"),
        ("instance-profile", "role"),
        ("event-rule", "state"),
        ("launch-template", "tags.x"),
    }
    assert seen["needs_roll"] == {}
    assert not settled["changed"]
    assert (scaling_groups(sandbox)[NODES]["MaxSize"], scaling_groups(sandbox)[NODES]["DesiredCapacity"]) == (4, 3)
    assert len(ec2.describe_launch_template_versions(LaunchTemplateName=NODES)["LaunchTemplateVersions"]) == 1


def test_a_group_moves_to_mixed_instances_and_back(sandbox, play):
    requirements = {"instanceRequirements": {"cpu": {"min": "2"}, "memory": {"min": "2G"}}, "onDemandAboveBase": 0}
    alone, mixed, larger = (
        converge(cluster(groups=[group("nodes", minSize=0, maxSize=size, **spec)]))
        for size, spec in (
            (1, {}),
            (1, {"mixedInstancesPolicy": requirements}),
            (2, {"mixedInstancesPolicy": requirements}),
        )
    )

    _created, _mixed, grown, settled = play(alone, mixed, larger, larger)
    (override,) = scaling_groups(sandbox)[NODES]["MixedInstancesPolicy"]["LaunchTemplate"]["Overrides"]
    play(alone)

    assert changed_fields(grown) == {("autoscaling-group", "maxSize")}
    assert not settled["changed"]
    assert override["InstanceRequirements"]["MemoryMiB"] == {"Min": 2000}
    assert "MixedInstancesPolicy" not in scaling_groups(sandbox)[NODES]


def test_etcd_volumes_keep_their_key_and_only_grow(sandbox, play):
    key = sandbox.aws("kms").create_key()["KeyMetadata"]["Arn"]

    def sized(size):
        members = [
            {"name": "a", "instanceGroup": "control-a", "encryptedVolume": True, "kmsKeyId": key, "volumeSize": size}
        ]
        return converge(cluster(etcdClusters=[{"name": name, "etcdMembers": members} for name in ("main", "events")]))

    _created, grown, shrunk = play(sized(20), sized(30), refused(sized(25)))

    assert changed_fields(grown) == {("volume", "size")}
    assert "cannot shrink" in shrunk["msg"]
    assert [(volume["Size"], volume["KmsKeyId"]) for volume in volumes(sandbox)] == [(30, key)] * 2


def test_delete_takes_what_controllers_made_and_spares_data_and_neighbours(sandbox, play):
    neighbours = [converge(cluster(name)) for name in (f"{NAME}-2", f"x.{NAME}")]
    play(converge(cluster()), *neighbours)
    ec2, owned = sandbox.aws("ec2"), {f"kubernetes.io/cluster/{NAME}": "owned"}
    data = ec2.create_volume(AvailabilityZone=f"{REGION}a", Size=1, TagSpecifications=tagged("volume", owned))
    image = ec2.describe_images()["Images"][0]["ImageId"]
    started = ec2.run_instances(ImageId=image, MinCount=1, MaxCount=1, TagSpecifications=tagged("instance", owned))
    ec2.create_launch_template(
        LaunchTemplateName="karpenter.k8s.aws/1",
        LaunchTemplateData={"ImageId": image},
        TagSpecifications=tagged("launch-template", owned),
    )

    undisturbed, deleted, *others = play(converge(cluster()), delete(), *neighbours)

    assert not undisturbed["changed"]
    assert [other["changed"] for other in others] == [False, False]
    assert [kept["name"] for kept in deleted["plan"]["kept"] if kept["kind"] == "volume"] == [data["VolumeId"]]
    assert len(volumes(sandbox)) == 5
    assert len(ec2.describe_launch_templates()["LaunchTemplates"]) == 4
    (stray,) = ec2.describe_instances(InstanceIds=[started["Instances"][0]["InstanceId"]])["Reservations"]
    assert stray["Instances"][0]["State"]["Name"] == "terminated"


def test_purge_data_deletes_a_workloads_volume(sandbox, play):
    tags = tagged("volume", {"KubernetesCluster": NAME})
    sandbox.aws("ec2").create_volume(AvailabilityZone=f"{REGION}a", Size=1, TagSpecifications=tags)

    play(converge(cluster()), delete(purge_data=True))

    assert volumes(sandbox) == []


def test_what_the_cloud_contradicts_is_refused_before_any_write(sandbox, play):
    wrong_machines = cluster(groups=[group("b", machineType="t4g.medium")])
    wrong_zone = cluster(subnets=[{"name": "a", "type": "Public", "zone": f"{REGION}z"}])
    sandbox.writes()

    machines, zone, key = play(
        *(refused(converge(wrong)) for wrong in (wrong_machines, wrong_zone, cluster(sshKeyName="lost")))
    )

    assert "InstanceGroup[b].spec.image" in machines["msg"]
    assert "spec.subnets[0].zone" in zone["msg"]
    assert "key-pair lost" in key["msg"]
    assert sandbox.writes() == []
