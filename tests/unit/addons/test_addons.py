import copy
import hashlib
import json
import os
import random
import subprocess
from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._addons.meaning import GENERATED, SUPPLIED
from ansible_collections.kopsible.kops.plugins.module_utils._addons.resources import addon_resources
from ansible_collections.kopsible.kops.plugins.module_utils._addons.service_accounts import service_accounts_with_roles
from ansible_collections.kopsible.kops.plugins.module_utils._common.data import merged
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._model.context import Context
from ansible_collections.kopsible.kops.plugins.module_utils._plan.redact import shown
from ansible_collections.kopsible.kops.plugins.module_utils._plan.values import resolve
from ansible_collections.kopsible.kops.plugins.module_utils._spec.channel import Channel
from ansible_collections.kopsible.kops.plugins.module_utils._spec.completion.cluster import complete
from ansible_collections.kopsible.kops.plugins.module_utils._spec.defaults import with_defaults
from ansible_collections.kopsible.kops.plugins.module_utils._spec.flags import FeatureFlags
from ansible_collections.kopsible.kops.plugins.module_utils._spec.lookup import Lookup
from ansible_collections.kopsible.kops.plugins.module_utils._spec.parse import stored_cluster, stored_group
from support import manifests
from support.assets import AnsweredAssets

CILIUM = "networking.cilium.io"
EBS = "aws-ebs-csi-driver.addons.k8s.io"
ROLES = {
    "iam": {"useServiceAccountExternalPermissions": True},
    "kubeAPIServer": {"serviceAccountIssuer": "https://issuer.test"},
}
GCE = {
    "cloudProvider": "gce",
    "cloudConfig": {"gcpPDCSIDriver": {"enabled": True, "version": "v1", "defaultStorageClassName": "balanced-csi"}},
}
OPENSTACK = {"cloudProvider": "openstack", "cloudConfig": {"openstack": {"blockStorage": {"ignore-volume-az": True}}}}
LOCAL_DNS = {"enabled": True, "localIP": "169.254.20.10", "image": "cache:1", "cpuRequest": "1", "memoryRequest": "5Mi"}


def cilium(**options):
    return {"networking": {"cilium": options}}


def completed():
    document, *groups = (json.dumps(item).encode() for item in manifests.cluster(configBase="s3://state/test"))
    given = replace(stored_cluster(document), groups=tuple(map(stored_group, groups)))
    channel = Channel("none", lambda location: None)
    settled = with_defaults(given, None, Lookup(), channel)
    return complete(settled, Lookup(), AnsweredAssets(None, None), FeatureFlags(), channel)


BASE = completed()


class Built:
    """The add-ons of a small cluster whose completed spec has these changes."""

    def __init__(self, *changes, objects=(), groups=BASE.groups, **context):
        spec = BASE.spec
        for change in changes:
            spec = merged(spec, change)
        cluster = replace(BASE, spec=spec, objects=objects, groups=groups)
        before = copy.deepcopy(cluster)
        assets = AnsweredAssets(spec.get("assets"), None, sandboxed=True)
        self.context = Context(cluster, assets, region="eu-west-1", account="111122223333", **context)
        self.resources = addon_resources(self.context, {})
        assert cluster == before
        self.files, outputs = {}, {}
        for resource in self.resources:
            content, file_format = resolve(resource.fields["content"], outputs), resource.settings["format"]
            data = self.files[resource.name] = file_format.render(content).encode()
            assert file_format.meaning(file_format.parse(data)) == file_format.meaning(content)
            outputs[resource.key] = {"hash": hashlib.sha256(data.strip()).hexdigest()}
        self.channel = {entry["name"]: entry for entry in content["spec"]["addons"]}

    def data(self, addon):
        return self.files[f"addons/{self.channel[addon]['manifest']}"]

    def objects(self, addon=None):
        return [item for name in ([addon] if addon else self.channel) for item in GENERATED.parse(self.data(name))]

    def find(self, kind, name):
        (found,) = (item for item in self.objects() if (item["kind"], item["metadata"].get("name")) == (kind, name))
        return found

    def pod(self, kind, name):
        return self.find(kind, name)["spec"]["template"]["spec"]


def variables(container):
    return {item["name"]: item.get("value") for item in container["env"]}


def test_the_channel_lists_each_file_with_its_digest():
    built = Built()
    assert len(built.channel) == len(built.files) - 1 == 10
    for name, entry in built.channel.items():
        assert entry["manifestHash"] == hashlib.sha256(built.data(name).strip()).hexdigest()


def test_a_change_of_cilium_outdates_all_nodes_and_one_of_coredns_none():
    outdated = {resource.name.split("/")[1]: list(resource.outdates) for resource in Built().resources}
    assert outdated[CILIUM] == ["control-a", "nodes"]
    assert outdated["kops-controller.addons.k8s.io"] == ["control-a"]
    assert outdated["coredns.addons.k8s.io"] == []


def test_an_unused_dns_controller_is_pruned_but_namespaces_never_are():
    built = Built()
    assert built.objects("dns-controller.addons.k8s.io") == []
    kinds = {kind["kind"] for kind in built.channel["dns-controller.addons.k8s.io"]["prune"]["kinds"]}
    assert "Deployment" in kinds
    assert not kinds & {"Namespace", "CustomResourceDefinition"}


@pytest.mark.parametrize("setting", [True, False, None])
@pytest.mark.parametrize("name", ["kops-controller", "openstack-cloud-provider"])
def test_the_hosts_certificates_are_mounted_whenever_the_field_is_set(name, setting):
    pod = Built(OPENSTACK, {"useHostCertificates": setting}).pod("DaemonSet", name)
    assert ("etc-ssl-certs" in [volume["name"] for volume in pod["volumes"]]) == (setting is not None)


VARIATIONS = [
    ROLES,
    {"nonMasqueradeCIDR": "::/0"},
    {"topology": {"dns": {"type": "Public"}}, "externalDns": {"provider": "dns-controller"}},
    {"containerd": {"selinuxEnabled": True}, "useHostCertificates": True},
    {"kubeDNS": {"nodeLocalDNS": LOCAL_DNS}},
    {"kubeDNS": {"provider": "KubeDNS", "stubDomains": {"corp": ["10.0.0.2"]}}},
    {"nodeTerminationHandler": {"enableSQSTerminationDraining": False}},
    {"networking": {"kuberouter": {}}},
    cilium(etcdManaged=True, debug=True, ipam="eni"),
    cilium(hubble={"enabled": True, "metrics": ["drop"]}, enablePrometheusMetrics=True),
    cilium(ingress={"enabled": True, "sharedLoadBalancerServiceName": "door"}, gatewayAPI={"enabled": True}),
]


@pytest.mark.parametrize("seed", range(15))
def test_any_mix_of_options_gives_labelled_objects_and_sound_pods(seed):
    changes = random.Random(seed).sample(VARIATIONS, 5)
    built = Built([{}, GCE, OPENSTACK][seed % 3], {"assets": {"containerRegistry": "mirror.test"}}, *changes)
    for name, entry in built.channel.items():
        assert not any(key.endswith(" again") for key in GENERATED.meaning(built.objects(name)))
        for item in built.objects(name):
            assert item["metadata"]["labels"].items() >= {"addon.kops.k8s.io/name": name, **entry["selector"]}.items()
            if item["kind"] == "ConfigMap":
                assert all(isinstance(value, str) for value in item["data"].values())
            if item["kind"] in ("Deployment", "DaemonSet"):
                check_workload(built, item)


def check_workload(built, item):
    template = item["spec"]["template"]
    spec = template["spec"]
    assert template["metadata"]["labels"].items() >= item["spec"]["selector"]["matchLabels"].items()
    assert built.find("ServiceAccount", spec.get("serviceAccountName") or spec["serviceAccount"])
    volumes = {volume["name"] for volume in spec.get("volumes", ())}
    for container in spec["containers"] + spec.get("initContainers", []):
        assert container["image"].startswith("mirror.test/")
        assert {mount["name"] for mount in container.get("volumeMounts", ())} <= volumes
        assert all(isinstance(variable.get("value", ""), str) for variable in container.get("env", ()))


def test_with_roles_the_storage_controller_gets_a_token_and_leaves_the_control_plane():
    built = Built(ROLES)
    pod = built.pod("Deployment", "ebs-csi-controller")
    arns = {variables(container)["AWS_ROLE_ARN"] for container in pod["containers"]}
    assert arns == {f"arn:aws:iam::111122223333:role/ebs-csi-controller-sa.kube-system.sa.{manifests.NAME}"}
    assert "hostNetwork" not in pod
    assert "AWS_ROLE_ARN" not in variables(built.pod("DaemonSet", "ebs-csi-node")["containers"][0])
    assert [name for _namespace, name in service_accounts_with_roles(built.context)] == [
        "aws-node-termination-handler",
        "aws-cloud-controller-manager",
        "ebs-csi-controller-sa",
    ]
    assert service_accounts_with_roles(Built().context) == []


def test_kops_controller_admits_the_roles_of_a_groups_own_profile():
    own = replace(BASE.groups[1], spec={"role": "Node", "iam": {"profile": "arn:aws:iam::1:instance-profile/a/own"}})
    built = Built(groups=(*BASE.groups, own), facts=SimpleNamespace(profile_roles={"own": ["worker"]}))
    config = json.loads(built.find("ConfigMap", "kops-controller")["data"]["config.yaml"])
    assert config["server"]["provider"]["aws"]["nodesRoles"] == [f"nodes.{manifests.NAME}", "worker"]


def test_false_and_zero_reach_the_arguments():
    manager = {"useServiceAccountCredentials": False, "concurrentNodeSyncs": 0, "controllers": ["*", "-route"]}
    built = Built({"cloudControllerManager": manager, "cloudConfig": {"awsEBSCSIDriver": {"volumeAttachLimit": 0}}})
    args = built.pod("DaemonSet", "aws-cloud-controller-manager")["containers"][0]["args"]
    assert {"--use-service-account-credentials=false", "--concurrent-node-syncs=0", "--controllers=*,-route"} <= {*args}
    assert "--use-service-account-credentials=true" not in args
    assert "--volume-attach-limit=0" in built.pod("DaemonSet", "ebs-csi-node")["containers"][0]["args"]


@pytest.mark.parametrize(("changes", "written"), [({}, 1), (ROLES, "1")])
def test_whole_cores_are_spelled_as_kops_spells_them(changes, written):
    built = Built({"cloudControllerManager": {"cpuRequest": "1"}}, changes)
    (manager,) = built.pod("DaemonSet", "aws-cloud-controller-manager")["containers"]
    assert manager["resources"] == {"requests": {"cpu": written}}


def test_ciliums_extra_config_wins_and_stays_text():
    extra = {"enable-sctp": "true", "odd": 'a: "b"\n- {{ c }}'}
    assert Built(cilium(extraConfig=extra)).find("ConfigMap", "cilium-config")["data"].items() >= extra.items()


def test_credentials_are_stored_but_never_shown():
    environ = {"OS_PASSWORD": 'hunter"2', "S3_SECRET_ACCESS_KEY": "hunter3"}
    built = Built(OPENSTACK, environ=environ, secrets={"ciliumpassword": b"keys: 3 rfc4106 hunter4 128"})
    config = built.find("Secret", "openstack-project")["stringData"]["cloud.config"]
    assert 'password="hunter\\"2"\n' in config
    assert "ignore-volume-az=true\n" in config
    assert built.find("Secret", "cilium-ipsec-keys")["stringData"] == {"keys": "3 rfc4106 hunter4 128"}
    assert "hunter" not in json.dumps(shown(GENERATED.meaning(built.objects())))


@pytest.mark.parametrize("secret", [b"hunter2", b"keys: [hunter2"])
def test_a_malformed_ipsec_key_is_refused_without_showing_it(secret):
    with pytest.raises(Refused, match="ciliumpassword") as refusal:
        Built(secrets={"ciliumpassword": secret})
    assert "hunter2" not in str(refusal.value)


def test_the_manifests_own_objects_are_stored_as_given_and_can_replace_cilium():
    labels = {"addon.kops.k8s.io/name": CILIUM}
    own = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "own", "labels": labels}}
    scheduler = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration"}
    built = Built(objects=(own, scheduler))
    assert built.objects("cluster-addons.kops.k8s.io") == [own]
    assert CILIUM not in built.channel


def test_a_supplied_gce_controller_takes_its_arguments_from_the_spec():
    supplied = copy.deepcopy(Built(GCE).find("DaemonSet", "cloud-controller-manager"))
    built = Built(GCE, {"cloudControllerManager": {"logLevel": 9}}, objects=(supplied,))
    assert "gcp-cloud-controller.addons.k8s.io" not in built.channel
    assert "--v=9" in built.pod("DaemonSet", "cloud-controller-manager")["containers"][0]["args"]


def test_the_order_of_objects_is_no_difference():
    objects = Built().objects(EBS)
    assert GENERATED.meaning(objects) == GENERATED.meaning(objects[::-1])


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ('{"a": 1, "b": 2}', '{"b":2,"a":1}\n', True),
        ('{"a": 1}', '{"a": 2}', False),
        ("# why\n.:53 {\n  cache 30\n}\n", ".:53 {\n      cache 30\n}", True),
        ("errors\ncache 30\n", "errors\n# cache 30\n", False),
        (["sh", "-ec", "cp a b"], ["sh", "-ec", "install a b"], True),
        (["sh", "-ec", "cp a b", "one"], ["sh", "-ec", "cp a b", "two"], False),
        (["server", "-c", "one.conf"], ["server", "-c", "two.conf"], False),
    ],
)
def test_wording_counts_only_in_a_users_own_objects(one, other, same):
    first, second = ([{"kind": "Thing", "metadata": {"name": "a"}, "data": value}] for value in (one, other))
    assert (GENERATED.meaning(first) == GENERATED.meaning(second)) is same
    assert SUPPLIED.meaning(first) != SUPPLIED.meaning(second)


@pytest.mark.parametrize("damaged", [b"just text", b"- a list", b"metadata: text", b"{ not yaml"])
def test_a_damaged_file_counts_as_unreadable(damaged):
    with pytest.raises(ValueError, match=r"."):
        GENERATED.meaning(GENERATED.parse(damaged))


@pytest.mark.parametrize(
    ("rules", "restored"),
    [("-A KEEP\n-A AWS-SNAT-CHAIN-0\n-A AWS-CONNMARK-CHAIN-1", "-A KEEP\n"), ("-A KEEP", "")],
)
def test_cilium_on_enis_drops_only_amazons_rules(tmp_path, rules, restored):
    for name, body in (("iptables-save", 'echo "$RULES"'), ("iptables-restore", "cat")):
        (tmp_path / name).write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / name).chmod(0o755)
    agent = Built(cilium(ipam="eni")).pod("DaemonSet", "cilium")["containers"][0]
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "RULES": rules}
    assert subprocess.check_output(agent["lifecycle"]["postStart"]["exec"]["command"], env=env, text=True) == restored


def test_kube_router_installs_its_network_once(tmp_path):
    (installer,) = Built({"networking": {"kuberouter": {}}}).pod("DaemonSet", "kube-router")["initContainers"]
    command = [word.replace("/etc/", f"{tmp_path}/") for word in installer["command"]]
    networks, source = tmp_path / "cni/net.d", tmp_path / "kube-router/cni-conf.json"
    networks.mkdir(parents=True)
    source.parent.mkdir()
    (networks / "old.conf").touch()
    for content in ("first", "second"):
        source.write_text(content)
        subprocess.run(command, check=True)
        assert {file.name: file.read_text() for file in networks.iterdir()} == {"10-kuberouter.conflist": "first"}


def test_a_removed_karpenter_group_is_pruned():
    built = Built(ROLES, {"karpenter": {"enabled": True, "image": "karpenter:1", "logLevel": "info"}})
    assert {"EC2NodeClass", "NodePool"} <= {kind["kind"] for kind in built.channel["karpenter.sh"]["prune"]["kinds"]}
