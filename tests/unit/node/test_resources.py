import collections
import copy
import hashlib

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.data import merged
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._model.cloud import Addresses
from ansible_collections.kopsible.kops.plugins.module_utils._model.context import Context
from ansible_collections.kopsible.kops.plugins.module_utils._node.boot_script import meaning
from ansible_collections.kopsible.kops.plugins.module_utils._node.resources import node_resources
from ansible_collections.kopsible.kops.plugins.module_utils._plan.values import Ref, resolve
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group
from support.assets import AnsweredAssets

COMPLETED = yaml_text.load("""
cloudProvider: aws
configBase: s3://state/a.test
kubernetesVersion: 1.34.3
networkCIDR: 10.0.0.0/16
networking: {cilium: {}}
topology: {dns: {type: None}}
containerd: {version: 2.2.4, runc: {version: 1.3.5}}
etcdClusters:
- name: main
  version: 3.6.12
  backups: {backupStore: s3://state/a.test/backups/etcd/main}
  etcdMembers: [{name: a, instanceGroup: cp}]
""")
CONTROL_PLANE = "igconfig/control-plane/cp/nodeupconfig.yaml"
WORKER = "igconfig/node/work/nodeupconfig.yaml"
ETCD = "manifests/etcd/main-cp.yaml"
STANDARD_PROXY = "registry.k8s.io/kube-proxy:v1.34.3"


class ReleaseHosts(list):
    def get(self, url):
        self.append(url)
        return hashlib.sha256(url.encode()).hexdigest().encode()


class Built:
    """The nodes' files as a first plan sees them, with stand-ins for the keys."""

    def __init__(self, spec=None, worker=None, addresses=("10.0.0.9",), workers=("work",), objects=(), **context):
        groups = [Group({"name": "cp"}, {"role": "Master"})]
        groups += [Group({"name": name}, {"role": "Node"} | (worker or {})) for name in workers]
        cluster = Cluster({"name": "a.test"}, merged(COMPLETED, spec or {}), tuple(groups), objects=objects)
        before = copy.deepcopy(cluster)
        self.hosts = ReleaseHosts()
        self.assets = AnsweredAssets(None, self.hosts)
        self.nodes = node_resources(Context(cluster, self.assets, region="eu-west-1", **context), Addresses(addresses))
        self.files = {resource.name: resource for resource in self.nodes.resources}
        assert cluster == before

    def content(self, path):
        return resolve(self.files[path].fields["content"], collections.defaultdict(dict))

    def shown(self, path):
        return self.files[path].settings["format"].meaning(self.content(path))

    def boot(self, group):
        return meaning(resolve(self.nodes.user_data[group], collections.defaultdict(dict)).encode())


def test_the_files_and_which_of_them_roll():
    assert {name: file.rolls and file.group for name, file in Built().files.items()} == {
        CONTROL_PLANE: "cp",
        WORKER: "work",
        ETCD: False,
        "backups/etcd/main/control/etcd-cluster-spec": False,
        "cluster-completed.spec": False,
        "kops-version.txt": False,
        "manifests/channels/kops-channels.yaml": False,
        "manifests/static/kube-apiserver-healthcheck.yaml": False,
    }


def test_a_worker_gets_only_addresses_inside_the_network():
    built = Built(addresses=(["203.0.113.5", "10.0.0.9"], "lb.test", "2001:db8::1"))
    servers = built.boot("work")["kube_env"]["ConfigServer"]["servers"]
    assert servers == ["https://10.0.0.9:3988/", "https://[2001:db8::1]:3988/"]
    assert built.content(CONTROL_PLANE)["ApiserverAdditionalIPs"] == [
        "10.0.0.9",
        "2001:db8::1",
        "203.0.113.5",
        "lb.test",
    ]
    assert built.content(WORKER)["CAs"] == {}


def test_stand_ins_flow_through_the_same_in_every_run():
    address = Ref("load-balancer", "api", "addresses", many=True)
    first, second = (Built(addresses=(address,)).boot("work") for _run in range(2))
    assert first == second
    assert first["kube_env"]["APIServerIPs"] == address.stand_in


def test_checksums_are_fetched_once_for_all_groups():
    built = Built(workers=[f"work{number}" for number in range(50)])
    for path in built.files:
        built.content(path)
    built.boot("work0")
    assert len(built.hosts) == len(set(built.hosts)) == 11


@pytest.mark.parametrize(
    ("spec", "secret"),
    [
        ({"encryptionConfig": True}, "encryptionconfig"),
        ({"networking": {"cilium": {"enableEncryption": True, "encryptionType": "ipsec"}}}, "ciliumpassword"),
    ],
)
def test_a_missing_secret_is_refused_by_name(spec, secret):
    with pytest.raises(Refused, match=secret):
        Built(spec)


def test_a_new_encryption_config_changes_only_the_api_servers():
    old, new = (Built({"encryptionConfig": True}, secrets={"encryptionconfig": key}) for key in (b"old", b"new"))
    assert [path for path in old.files if old.content(path) != new.content(path)] == [CONTROL_PLANE]


def test_the_schedulers_settings_join_the_users_configuration():
    own = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration", "parallelism": 4}
    built = Built({"kubeScheduler": {"qps": "1500m", "burst": 9, "logLevel": 2}}, objects=(own,))
    config = built.shown(CONTROL_PLANE)
    connection = {"kubeconfig": "/var/lib/kube-scheduler/kubeconfig", "qps": 1.5, "burst": 9}
    assert config["FileAssets"][0]["content"] == own | {"clientConnection": connection}
    assert config["ControlPlaneConfig"]["KubeScheduler"] == {"logLevel": 2}


def test_hooks_and_files_go_to_their_roles():
    hooks = [{"name": "off", "disabled": True, "roles": ["Master"]}, {"name": "all"}]
    built = Built({"hooks": hooks, "fileAssets": [{"name": "f", "roles": ["Node"]}]})
    assert built.content(CONTROL_PLANE)["Hooks"] == [None, [{"name": "off", "enabled": False}, {"name": "all"}]]
    assert built.content(WORKER)["Hooks"] == [None, [{"name": "all"}]]
    assert built.content(WORKER)["FileAssets"] == [{"name": "f"}]


def test_kops_own_readings_are_kept_and_pointed_out(caplog):
    built = Built({"fileAssets": [{"name": "f", "roles": ["Master"]}]}, {"hooks": [{"name": "h", "disabled": True}]})
    assert {"name": "f"} not in built.content(CONTROL_PLANE)["FileAssets"]
    assert built.content(WORKER)["Hooks"][0] == [{"name": "h", "enabled": True}]
    assert [message.split()[1] for message in caplog.messages] == ["spec.fileAssets[0]", "spec.hooks[0]"]


def test_oidc_settings_move_to_where_nodeup_reads_them():
    flags = {"oidcGroupsClaim": "a,b", "oidcRequiredClaim": ["k=v=w"], "etcdCaFile": "/ca"}
    config = Built({"kubeAPIServer": flags}).content(CONTROL_PLANE)["APIServerConfig"]
    assert config["KubeAPIServer"] == {"etcdCAFile": "/ca"}
    assert config["Authentication"] == {"oidc": {"groupsClaims": ["a", "b"], "requiredClaims": {"k": "v=w"}}}


def test_a_warm_pool_lists_images_that_add_ons_ask_for_later():
    built = Built(worker={"warmPool": {"additionalImages": ["app:1"]}})
    built.assets.image("quay.io/cilium/cilium:v1")
    assert built.content(WORKER)["warmPoolImages"] == ["app:1", "quay.io/cilium/cilium:v1", STANDARD_PROXY]


def test_a_warm_pool_lists_the_standard_kube_proxy_whichever_the_spec_names():
    built = Built({"kubeProxy": {"image": "registry.k8s.io/kube-proxy:v1.34.0"}, "warmPool": {}})
    assert built.content(WORKER)["warmPoolImages"] == [STANDARD_PROXY]


@pytest.mark.parametrize("cloud", ["gce", "openstack"])
def test_a_warm_pool_changes_no_node_on_a_cloud_that_has_none(cloud):
    pool = {"warmPool": {"enableLifecycleHook": True, "additionalImages": ["app:1"]}}
    assert Built({"cloudProvider": cloud}, pool).content(WORKER) == Built({"cloudProvider": cloud}).content(WORKER)


def test_openstack_credentials_reach_only_the_control_plane_and_are_not_shown():
    environ = {"OS_AUTH_URL": "https://keystone.test", "OS_USERNAME": "ann", "OS_PASSWORD": "hunter2"}
    built = Built({"cloudProvider": "openstack"}, environ=environ)
    assert "OS_PASSWORD" in built.boot("cp")["environment"]
    assert "environment" not in built.boot("work")
    assert "hunter2" in repr(built.content(ETCD))
    assert "--network-cidr=10.0.0.0/16" in built.content(ETCD)["spec"]["containers"][0]["args"]
    assert "hunter2" not in repr([built.boot("cp"), *map(built.shown, built.files)])


def test_a_bastion_gets_only_its_own_user_data():
    assert Built(worker={"role": "Bastion"}).boot("work") == {}
    part = {"name": "a.sh", "type": "text/x-shellscript", "content": "true"}
    assert Built(worker={"role": "Bastion", "additionalUserData": [part]}).boot("work") == {"parts": [part]}


def test_user_data_over_the_limit_is_refused_while_planning():
    part = {"name": "a.sh", "type": "text/x-shellscript", "content": "#" * 13000}
    with pytest.raises(Refused, match=r"work: spec\.additionalUserData"):
        Built(worker={"additionalUserData": [part]}).boot("work")


def test_a_custom_base_url_serves_programs_and_images_of_this_version_only():
    built = Built(environ={"KOPS_BASE_URL": "https://builds.test/1.36.2/"})
    assert built.boot("cp")["nodeup"]["arm64"]["url"] == "https://builds.test/1.36.2/linux/arm64/nodeup"
    assert len(built.content(CONTROL_PLANE)["images"]["amd64"]) == 5
    with pytest.raises(Refused, match="KOPS_BASE_URL"):
        Built(environ={"KOPS_BASE_URL": "https://builds.test/1.37.0/"})


def test_a_field_that_karpenter_never_gets_is_named(caplog):
    extra = {"additionalUserData": [{"name": "a", "type": "text/cloud-config", "content": ""}]}
    Built(worker=extra)
    assert not caplog.text
    Built(worker=extra | {"manager": "Karpenter"})
    assert "work: spec.additionalUserData has no effect" in caplog.text


def test_the_cache_lifetime_is_respelled_for_the_kubelet_alone():
    given = {"authenticationTokenWebhookCacheTtl": "1m0s"}
    built = Built({"kubeAPIServer": given}, worker={"kubelet": given})
    assert built.content(WORKER)["KubeletConfig"] == {"authenticationTokenWebhookCacheTTL": "1m0s"}
    assert built.content(CONTROL_PLANE)["APIServerConfig"]["KubeAPIServer"] == given


def test_the_driver_that_kops_copies_into_the_containerd_section_means_nothing():
    built = Built({"containerd": {"nvidiaGPU": {"image": "plugin:1"}}})
    by_kops = copy.deepcopy(built.content(WORKER))
    by_kops["containerdConfig"]["nvidiaGPU"]["package"] = by_kops["NvidiaGPU"]["package"]
    assert by_kops != built.content(WORKER)
    assert built.files[WORKER].settings["format"].meaning(by_kops) == built.shown(WORKER)
