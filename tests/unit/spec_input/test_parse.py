import json
import random

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError, Refused
from ansible_collections.kopsible.kops.plugins.module_utils._spec.parse import (
    as_stored,
    parse_documents,
    parse_text,
    stored_cluster,
    stored_group,
)
from ansible_collections.kopsible.kops.plugins.module_utils._spec.schema.canonical import canonical
from ansible_collections.kopsible.kops.plugins.module_utils._spec.schema.units import SPELLINGS
from support.spec_samples import CLUSTER, CONTROL, MANIFEST, WORKERS, random_documents, varied

CREDENTIAL = "apiVersion: kops.k8s.io/v1alpha2\nkind: SSHCredential\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + MANIFEST,
        MANIFEST.encode("utf-8-sig"),
        MANIFEST.encode("utf-16"),
        MANIFEST.replace("\n", "\r\n"),
        f"---\n# nothing\n---\n{MANIFEST}---\n",
        f"{WORKERS}---\n{CONTROL}---\n{CLUSTER}",
        json.dumps(yaml_text.load_all(MANIFEST), indent="\t"),
        MANIFEST.replace("kops.k8s.io/v1", "kops/v1"),
        MANIFEST.replace("metadata:\n", "metadata:\n  creationTimestamp: null\n  generation: 7\n"),
        MANIFEST.replace("metadata:\n", "metadata:\n  creationTimestamp: 2020-01-01T00:00:00Z\n"),
        MANIFEST.replace("Master", "ControlPlane"),
        MANIFEST.replace("  cloudP", "  topology: {masters: public, nodes: public}\n  cloudP"),
        MANIFEST.replace("ApiAccess", "APIAccess").replace("sVersion", "s_version").replace("Provider", "provider"),
        MANIFEST.replace("{name: a, zone", "&a {name: a, zone").replace("1b, type: Public", "1b, <<: *a"),
    ],
    ids=lambda text: "",
)
def test_other_spellings_read_as_the_clean_file(text):
    assert parse_text(text) == parse_text(MANIFEST)


def test_scalars_take_the_type_of_their_field():
    extra = """\
  minSize: "2"
  autoscale: off
  maxPrice: 0.10
  rollingUpdate: {maxSurge: "2", maxUnavailable: 10%}
  nodeLabels: {gpu: true, Some_Key: y, b: 1e3, c: 012345678901, on: }
  fileAssets: [{name: f, mode: 0644, content: $(x) `y` größe}]
"""
    assert parse_text(WORKERS + extra).groups[0].spec == {
        "role": "Node",
        "subnets": ["a"],
        "minSize": 2,
        "autoscale": False,
        "maxPrice": "0.10",
        "rollingUpdate": {"maxSurge": 2, "maxUnavailable": "10%"},
        "nodeLabels": {"gpu": "true", "Some_Key": "y", "b": "1e3", "c": "012345678901", "on": ""},
        "fileAssets": [{"name": "f", "mode": "0644", "content": "$(x) `y` größe"}],
    }


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CLUSTER + "  sshAcce: []", "spec.sshAcce: is not a known field; did you mean sshAccess"),
        (CLUSTER + "  iam: {additionalPolicies: {}}", "belongs at spec.additionalPolicies"),
        (CLUSTER + "  openstackServiceAccount: x", "spec.openstackServiceAccount: is not a known field"),
        (CLUSTER + "  machineType: x", "belongs at spec.machineType of an InstanceGroup"),
        (CLUSTER + "  cloudProvider: gce", "cloudProvider is given twice, on line 6 and line 17"),
        (CLUSTER + "  cloud_provider: gce", "given twice, as cloudProvider and as cloud_provider"),
        (CLUSTER + "  sshAccess: 0.0.0.0/0", "spec.sshAccess: must be a list"),
        (CLUSTER + "  sshAccess: [~]", r"spec.sshAccess\[0\]: must be text"),
        (CLUSTER + "  kubelet: {housekeepingInterval: 30}", "must be a duration"),
        (CLUSTER + "  kubeProxy: {memoryLimit: 1GB}", "must be a quantity"),
        (CLUSTER + "  dnsZone: !vault x", "line 17: a YAML tag"),
        (CLUSTER + "  dnsZone: {{ zone }}", "line 17: a key must be text"),
        (CLUSTER + "\tdnsZone: x", "line 17: is not valid YAML"),
        (CLUSTER.encode() + b"  dnsZone: gr\xf6\xdfe", "save it as UTF-8"),
        (CLUSTER.replace("alpha2", "alpha3"), "v1alpha3 is not supported"),
        (CLUSTER.replace("kops.k8s.io", "kops.k8.io"), "kops.k8.io/v1alpha2 is not supported"),
        (CLUSTER.replace("kind: Cluster", "kind: Clusters"), "Clusters is not supported"),
        (CLUSTER.replace("name: shop", "namespace: shop"), "metadata.name: is missing"),
        (f"{CLUSTER}---\n{CLUSTER}", "Cluster: is defined 2 times"),
        (f"{MANIFEST}---\n{WORKERS}", r"InstanceGroup\[workers\]: is defined 2 times"),
        (WORKERS + "  minSize: 010", "leading zero"),
        (WORKERS + "  minSize: 1.5", "whole number"),
        (WORKERS + "  minSize: 1.000", "whole number"),
        (WORKERS + "  minSize: 4294967296", "must be between"),
        (MANIFEST.replace("name: workers", "name: w\n  labels: {kops.k8s.io/cluster: other}"), "the cluster other"),
        (f"{CLUSTER}---\n{CREDENTIAL}metadata: {{labels: {{kops.k8s.io/cluster: other}}}}", "the cluster other"),
        (CREDENTIAL, "spec.publicKey: is missing"),
        ("# nothing", "is empty"),
        ("cluster.yaml", "needs a kind and an apiVersion"),
        ("a: &a [*a]", "no complete anchor"),
        ("- " * 100_000, "levels deep"),
        ("[" * 100_000, "levels deep|nesting depth"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(70)), "levels deep"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)), "200,000 keys"),
        (f"a: &a {'x' * 2**20}\nb: [{'*a, ' * 9}]", "8 MiB"),
        ("#" * (8 * 2**20 + 1), "8 MiB"),
    ],
    ids=lambda text: str(text[-30:]),
)
def test_refusals_name_the_cause(text, expected):
    with pytest.raises(Refused, match=expected):
        parse_text(text)


def test_all_faults_come_at_once():
    with pytest.raises(Refused) as refused:
        parse_text(f"{CLUSTER}  a: 1\n  ntp: {{managed: maybe}}\n---\n{WORKERS}  minSize: few\n")
    paths = [problem.path for problem in refused.value.problems]
    assert paths == ["spec.a", "spec.ntp.managed", "InstanceGroup[workers].spec.minSize"]


def fault_paths(text, **options):
    with pytest.raises(Refused) as refused:
        parse_text(text, **options)
    return [problem.path.replace("InstanceGroup[workers].spec", "workers") for problem in refused.value.problems]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            MANIFEST.replace("  cloudP", "  sshAcce: []\n  podCIDR: 10.9.0.0/16\n  cloudP")
            + "  minSize: 3\n  maxSize: 2",
            "spec.sshAcce spec.podCIDR workers.maxSize",
        ),
        (MANIFEST + "  minSize: few\n  maxSize: 0\n  taints: [a, a]", "workers.minSize workers.taints[1]"),
        (WORKERS + "  machinType: x\n  minSize: 3\n  maxSize: 2", "workers.machinType workers.maxSize"),
        (CLUSTER.replace("main", "event") + "  ntp: 1", "spec.ntp spec.etcdClusters[0].name spec.etcdClusters"),
        # One mistake, one message.
        (CLUSTER + "  certManger: {enabled: true}\n  metricsServer: {enabled: true}", "spec.certManger"),
        (CLUSTER + "  certManager: {enabled: sure}\n  metricsServer: {enabled: true}", "spec.certManager.enabled"),
        (CLUSTER.replace("cloudProvider", "cloudProvder") + "  warmPool: {}", "spec.cloudProvder"),
        (CLUSTER.replace("shop.k8s.local", "shop") + "  topology: {dns: None}", "spec.topology.dns"),
        # What the defaults or the store will supply is not missing.
        (CLUSTER.replace("  kubernetesVersion: 1.34.3\n", "").replace("networkCIDR: 10.1.0.0/16", "x: 1"), "spec.x"),
    ],
    ids=lambda text: text[-30:],
)
def test_the_rules_between_fields_join_in_unless_they_depend_on_a_faulty_value(text, expected):
    assert fault_paths(text) == expected.split()


def test_our_rules_do_not_join_in_for_another_kops():
    assert fault_paths(WORKERS + "  autoscale: sure\n  taints: [a, a]", keep_unknown=True) == ["workers.autoscale"]


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield value, key
        yield from places(item)


def test_any_one_value_of_the_wrong_type_gives_one_message():
    documents = yaml_text.load_all(MANIFEST)
    for owner, key in [place for document in documents for place in places(document["spec"])]:
        right, owner[key] = owner[key], "text" if isinstance(owner[key], list) else []
        assert len(fault_paths(json.dumps(documents))) == 1, key
        owner[key] = right


@pytest.mark.parametrize("seed", range(25))
def test_faults_of_every_kind_together_cause_no_crash(seed):
    rng = random.Random(seed)
    documents = random_documents(rng)
    for owner, key in rng.sample(list(places(documents)), 20):
        owner[key] = [[]]
    assert fault_paths(json.dumps(documents))


@pytest.mark.parametrize(
    "spec",
    [
        "kubernetesVersion: 1.30",
        "fileAssets: [{mode: 0644}]",
        "networking: {calico: {bpfLogLevel: Off}}",
        "cloudLabels: {account: 0123}",
        "cloudLabels: {on: call}",
    ],
)
def test_what_a_playbook_has_garbled_is_refused(spec):
    with pytest.raises(Refused, match="in quotes"):
        varied(spec)


def test_a_boolean_in_a_playbooks_map_becomes_text():
    assert varied(workers="nodeLabels: {gpu: true}").groups[1].get("nodeLabels") == {"gpu": "true"}


def test_endless_data_from_a_playbook_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(Refused, match="levels deep"):
        parse_documents(endless)


def test_newer_fields_are_kept_on_request_and_in_the_store():
    text = CLUSTER + "  future: {n: 0, mode: '0644', open: false, list: []}\n"
    expected = {"n": 0, "mode": "0644", "open": False, "list": []}
    assert parse_text(text, keep_unknown=True).cluster.get("future") == expected
    assert stored_cluster(text.encode()).get("future") == expected


def test_keys_and_other_objects_are_set_apart():
    other = "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nspec: {paused: yes, replicas: 3}\n"
    manifest = parse_text(f"{MANIFEST}---\n{CREDENTIAL}spec: {{publicKey: key}}\n---\n{other}")
    assert manifest.ssh_keys == ("key",)
    assert [item["spec"] for item in manifest.objects] == [{"paused": True, "replicas": 3}]
    assert manifest.groups[0].metadata["labels"] == {"kops.k8s.io/cluster": "shop.k8s.local"}


@pytest.mark.parametrize("data", [b"", b"{", b"- a", WORKERS.encode()])
def test_a_damaged_stored_file_is_an_error(data):
    with pytest.raises(KopsError, match="Bring the file back"):
        stored_cluster(data)


@pytest.mark.parametrize(
    ("spec", "path", "stored"),
    [
        ("", "authorization", {"rbac": {}}),
        ("", "topology", {"dns": {"type": "Public"}}),
        ("api: {}", "api", None),
        ("project: p", "project", None),
        ("kubeAPIServer: {oidcClientID: x}", "authentication", {}),
        ("iam: {}", "iam", {"legacy": False}),
        ("egressProxy: {}", "egressProxy", {"httpProxy": {}}),
        ("cloudProvider: openstack", "cloudConfig", {"openstack": {}}),
        ("networking: {flannel: {}}", "networking.flannel", {"backend": "udp"}),
        ("networking: {cilium: {debug: false, enableipv4: true}}", "networking", {"cilium": {}}),
        ("kubelet: {logLevel: 0, taints: [], rootDir: ''}", "kubelet", {"logLevel": 0}),
        ("externalDns: {provider: none}", "externalDns", {"disable": True}),
        ("additionalPolicies: {control-plane: '[]'}", "additionalPolicies", {"master": "[]"}),
        ("hooks: [{roles: [ControlPlane]}]", "hooks", [{"roles": ["Master"]}]),
        ("kubeAPIServer: {oidcRequiredClaim: [b=1, a=2, b=3]}", "kubeAPIServer.oidcRequiredClaim", ["a=2", "b=3"]),
    ],
)
def test_the_result_is_what_kops_stores(spec, path, stored):
    assert varied(spec).get(path) == stored


@pytest.mark.parametrize(
    ("kind", "pairs"),
    [
        ("duration", "0=0s 90m=1h30m0s 60s=1m0s 1.5h=1h30m0s 1500ms=1.5s 0.25s=250ms 1500us=1.5ms -1m=-1m0s"),
        ("quantity", "1.250=1.250 0.5=500m 1000m=1 1000=1k 1024Mi=1Gi 1.5Gi=1536Mi 0.5Ki=512 12e4=120e3 1000Mi=1000Mi"),
        ("quantity", "+2=+2 02=02 +2000=2k +1Gi=+1Gi +8Gi=8Gi 1.250e3=1.250e3 2e+3=2e+3 1.250n=2n 0.250=250m"),
    ],
)
def test_units_are_spelled_as_go_does(kind, pairs):
    expected = dict(pair.split("=") for pair in pairs.split())
    assert {given: SPELLINGS[kind](given) for given in expected} == expected


def test_only_a_quoted_quantity_keeps_its_spelling():
    manifest = parse_text(CLUSTER + "  kubeProxy: {cpuLimit: '1.250', cpuRequest: 1.250, memoryLimit: +2}")
    assert manifest.cluster.get("kubeProxy") == {"cpuLimit": "1.250", "cpuRequest": "1250m", "memoryLimit": "2"}


@pytest.mark.parametrize("where", ["kubeProxy", "spec.kubeProxy", "Cluster.spec.kubeProxy", "KubeProxyConfig"])
def test_canonical_takes_a_path_or_a_type(where):
    assert canonical({"enabled": False, "logLevel": 0, "cpuLimit": 0.1}, where) == {
        "enabled": False,
        "cpuLimit": "100m",
    }


@pytest.mark.parametrize("seed", range(25))
def test_writing_and_reading_again_changes_nothing(seed):
    manifest = parse_documents(random_documents(random.Random(seed)))
    documents = [item.document() for item in (manifest.cluster, *manifest.groups)]
    assert [as_stored(document) for document in documents] == documents
    assert parse_text(yaml_text.dump_all(documents)) == manifest
    assert stored_cluster(yaml_text.dump(documents[0]).encode()) == manifest.cluster
    assert stored_group(yaml_text.dump(documents[1]).encode()) == manifest.groups[0]
