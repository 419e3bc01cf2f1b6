"""Options whose effect spans the spec, the state store and the cloud."""

import base64
import hashlib
import json
import re

import pytest
import yaml
from support.manifests import NAME, cluster, group
from support.playbooks import checked, refused, task

CONTROL_PLANE = "igconfig/control-plane/control-a/nodeupconfig.yaml"
ISSUER_FILES = {"issuer/.well-known/openid-configuration", "issuer/openid/v1/jwks"}
SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "own", "namespace": "default"}}
SCHEDULER = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", "parallelism": 4}


def present(documents, **options):
    return task("kops_cluster", definition=documents, **options)


def actions(result, listing="changes"):
    return {(change["action"], change["kind"], change["name"]) for change in result["plan"][listing]}


def addon_files(sandbox):
    return {path: sandbox.read(path) for path in sandbox.files() if path.startswith("addons/")}


def test_encryption_needs_its_secret_and_keys_reach_the_disks(sandbox, play):
    key = sandbox.aws("kms").create_key()["KeyMetadata"]["Arn"]
    disk = {"device": "/dev/xvdd", "size": 5, "key": key}
    workers = group("nodes", rootVolumeEncryption=True, rootVolumeEncryptionKey=key, volumes=[disk])
    documents = cluster(groups=[workers], encryptionConfig=True)
    plain = {"resources": ["secrets"], "providers": [{"identity": {}}]}
    secret = json.dumps(
        {"apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration", "resources": [plain]}
    )

    lacking, _stored, _secret, _created, again = play(
        refused(present(documents)),
        present(documents, apply=False),
        task("kops_secret", cluster=NAME, name="encryptionconfig", content=secret),
        present(documents),
        present(documents),
    )

    assert "encryptionconfig" in lacking["msg"] and not lacking["changed"] and not again["changed"]
    stored = base64.b64decode(json.loads(sandbox.read("secrets/encryptionconfig"))["Data"])
    api_server = yaml.safe_load(sandbox.read(CONTROL_PLANE))["APIServerConfig"]
    assert base64.urlsafe_b64decode(api_server["EncryptionConfigSecretHash"]) == hashlib.sha256(stored).digest()
    versions = sandbox.aws("ec2").describe_launch_template_versions(LaunchTemplateName=f"nodes.{NAME}")
    disks = versions["LaunchTemplateVersions"][-1]["LaunchTemplateData"]["BlockDeviceMappings"]
    assert [(disk["Ebs"]["Encrypted"], disk["Ebs"]["KmsKeyId"]) for disk in disks] == [(True, key)] * 2


def test_objects_and_the_issuers_documents_leave_with_the_manifest(sandbox, play):
    discovery = {"discoveryStore": "s3://kops-state/public/issuer", "enableAWSOIDCProvider": True}
    full = [*cluster(serviceAccountIssuerDiscovery=discovery), SETTINGS, SCHEDULER]
    assert not play(present(full), present(full))[1]["changed"]
    (supplied,) = (path for path, data in addon_files(sandbox).items() if b"name: own" in data)
    assert supplied.removeprefix("addons/").encode() in sandbox.read("addons/bootstrap-channel.yaml")
    assert b"parallelism: 4" in sandbox.read(CONTROL_PLANE)
    assert set(sandbox.files("public")) == ISSUER_FILES

    issuer = yaml.safe_load(sandbox.read("issuer/.well-known/openid-configuration", "public"))["issuer"]
    still_trusted = cluster(kubeAPIServer={"additionalServiceAccountIssuers": [issuer]})
    planned, _stored, removed, again = play(
        checked(present(still_trusted)),
        present(cluster(), apply=False),
        present(cluster(), allow_risks=["issuer-changed"]),
        present(cluster()),
    )

    assert not [name for _action, _kind, name in actions(planned) if "public/issuer" in name]
    assert list(removed["needs_roll"]) == ["control-a"] and not again["changed"]
    assert sandbox.files("public") == []
    assert supplied not in sandbox.files()
    assert not [path for path in sandbox.files() if path.startswith("clusteraddons/")]
    assert supplied.removeprefix("addons/").encode() not in sandbox.read("addons/bootstrap-channel.yaml")
    assert b"parallelism" not in sandbox.read(CONTROL_PLANE)


def test_images_are_pinned_unless_the_flag_is_off(sandbox, play):
    def pinned():
        paths = [path for path in sandbox.files() if path.startswith(("addons/", "manifests/etcd/"))]
        images = [image for path in paths for image in re.findall(rb"image: +(\S+)", sandbox.read(path))]
        assert len(images) > 10
        return {b"@sha256:" in image for image in images if b"cilium" not in image}

    play(present(cluster(), feature_flags=["-ImageDigest"]))
    assert pinned() == {False}
    changed, again = play(present(cluster()), present(cluster()))
    assert pinned() == {True}
    assert changed["changed"] and not again["changed"]


def test_lifecycle_overrides_hold_back_one_kind(sandbox, play):
    policy = json.dumps([{"Effect": "Allow", "Action": "s3:ListAllMyBuckets", "Resource": "*"}])
    changed = cluster(groups=[group("nodes", maxSize=3)], additionalPolicies={"node": policy})
    role = ("update", "iam-role", f"nodes.{NAME}")

    def overriding(**lifecycles):
        return present(changed, lifecycle_overrides=lifecycles)

    missing, _created, misspelt, differing, warned, ignored = play(
        refused(overriding(IAMRole="ExistsAndValidates")),
        present(cluster()),
        refused(overriding(IAMRol="check", vpc="never")),
        refused(overriding(iam_role="check")),
        overriding(IAMRole="ExistsAndWarnIfChanges"),
        overriding(iam_role="ignore"),
    )

    assert all(result["failed"] and not result["changed"] for result in (missing, misspelt, differing))
    assert f"masters.{NAME}" in missing["msg"] and f"nodes.{NAME}" in differing["msg"]
    assert "IAMRol" in misspelt["msg"] and "'never'" in misspelt["msg"]
    assert ("update", "autoscaling-group", f"nodes.{NAME}") in actions(warned) and role not in actions(warned)
    assert actions(warned, "skipped") == {role} and not ignored["changed"]
    assert sandbox.aws("iam").list_role_policies(RoleName=f"nodes.{NAME}")["PolicyNames"] == [f"nodes.{NAME}"]


def test_a_config_without_its_defaults_is_taken_over_as_it_is(sandbox, play):
    play(present(cluster()))
    # As `kops replace` writes it over an existing cluster.
    sandbox.write("config", yaml.safe_dump(cluster()[0]).encode())
    sandbox.writes()
    assert not play(present(cluster()))[0]["changed"]
    assert sandbox.writes() == []

    play(present(cluster(sshAccess=["192.0.2.0/24"])))
    assert yaml.safe_load(sandbox.read("config"))["spec"]["subnets"][0]["cidr"] == "10.10.0.0/16"


@pytest.mark.parametrize("ending", ["roll", "delete"])
@pytest.mark.thorough
def test_a_dropped_override_is_cleaned_up_in_a_later_run(sandbox, play, ending):
    ec2 = sandbox.aws("ec2")
    vpc = ec2.create_vpc(CidrBlock="10.10.0.0/16")["Vpc"]["VpcId"]
    gateway = ec2.create_internet_gateway()["InternetGateway"]["InternetGatewayId"]
    ec2.attach_internet_gateway(InternetGatewayId=gateway, VpcId=vpc)
    borrowed = ec2.create_security_group(GroupName="theirs", Description="theirs", VpcId=vpc)["GroupId"]

    def rules():
        return ec2.describe_security_groups(GroupIds=[borrowed])["SecurityGroups"][0]["IpPermissions"]

    # With another machine type, the instances keep their security group until a roll.
    plain = present(cluster(networkID=vpc, groups=[group("nodes", machineType="t3.large")]))
    play(present(cluster(networkID=vpc, groups=[group("nodes", securityGroupOverride=borrowed)])), plain)
    # As kOps adds it for the API's balancer: without tags or a description.
    own = ec2.describe_security_groups(Filters=[{"Name": "group-name", "Values": [f"api-elb.{NAME}"]}])
    unmarked = {"IpProtocol": "-1", "UserIdGroupPairs": [{"GroupId": own["SecurityGroups"][0]["GroupId"]}]}
    ec2.authorize_security_group_ingress(GroupId=borrowed, IpPermissions=[unmarked])
    sandbox.writes()
    assert play(plain)[0]["plan"]["kept"] and rules()
    assert sandbox.writes() == []

    if ending == "roll":
        listed = ec2.describe_instances(Filters=[{"Name": "instance.group-id", "Values": [borrowed]}])["Reservations"]
        ec2.terminate_instances(InstanceIds=[item["InstanceId"] for each in listed for item in each["Instances"]])
    play(plain if ending == "roll" else task("kops_cluster", name=NAME, state="absent"))
    assert rules() == []
    assert "manifests/ansible/lingering.json" not in sandbox.files()
