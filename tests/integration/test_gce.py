"""Clusters on the sandbox's Google Cloud."""

import re

import pytest
from support.gce import DNS_ZONES, PROJECT, REGION, STORE, ZONE, Google, cluster, group
from support.manifests import NAME
from support.playbooks import checked, refused, task

PRIVATE = [{"name": "a", "type": "Private", "region": REGION, "cidr": "10.0.16.0/20"}]
ALIASES = {
    "networking": {"gce": {}},
    "nonMasqueradeCIDR": "10.0.0.0/8",
    "podCIDR": "10.4.0.0/14",
    "serviceClusterIPRange": "10.1.0.0/16",
}
PUBLIC_DNS = {"topology": {"dns": {"type": "Public"}}}
NODES = "a-nodes-test-k8s-local"


@pytest.fixture
def google(sandbox):
    return Google()


def present(documents=None, **options):
    return task("kops_cluster", definition=documents or cluster(), state_store=STORE, **options)


def absent(name=NAME, **options):
    return task("kops_cluster", name=name, state="absent", state_store=STORE, **options)


def changes(result):
    return {(change["action"], change["kind"]) for change in result["plan"]["changes"]}


def add_zone(google):
    google.session.call("POST", DNS_ZONES, {"name": "example", "dnsName": "example.com.", "description": ""})


def test_a_cluster_with_many_options_is_made_changed_and_deleted(sandbox, google, play):
    add_zone(google)
    before, name = google.everything(), "big.example.com"
    spot = {"gcpProvisioningModel": "SPOT", "taints": ["batch=true:NoSchedule"], "zones": [ZONE, f"{REGION}-b"]}
    groups = [group("nodes", size=3, **spot), group("bastions", "Bastion")]
    first = cluster(name, groups, subnets=PRIVATE, **ALIASES, **PUBLIC_DNS)
    sandbox.writes()
    assert play(checked(present(first)))[0]["changed"] and sandbox.writes() == []
    play(present(first))
    sandbox.writes()
    assert not play(present(first))[0]["changed"] and sandbox.writes() == []
    assert sorted(manager["targetSize"] for manager in google.named("instanceGroupManagers").values()) == [1, 1, 1, 2]

    internal = {"loadBalancer": {"type": "Internal"}}
    second = cluster(name, groups[:1], subnets=PRIVATE, api=internal, sshAccess=[], **ALIASES, **PUBLIC_DNS)
    for etcd in second[0]["spec"]["etcdClusters"]:
        etcd["etcdMembers"][0]["volumeSize"] = 30
    changed, settled = play(present(second, purge_instance_groups=True, cloud_only=True), present(second))
    assert list(changed["needs_roll"]) == ["control-a"] and not settled["changed"]
    assert not [line for line in google.everything() if re.search("bastion|^targetPools|^httpHealthChecks", line)]
    assert google.named("firewalls")["ssh-external-to-node-big-example-com"]["disabled"]
    assert google.named("disks")["a-etcd-main-big-example-com"]["sizeGb"] == "30"

    play(absent(name))
    assert google.everything() == before


def test_drift_is_shown_and_undone_but_an_autoscaled_size_stays(sandbox, google, play):
    documents = cluster(groups=[group("nodes", maxSize=9)], subnets=PRIVATE)
    play(present(documents))
    write, link = google.compute.write, google.link
    write("POST", f"{link('instanceGroupManagers', NODES, ZONE)}/resize", size=7)
    assert not play(present(documents))[0]["changed"]

    before, name = google.everything(), "api-test-k8s-local"
    write("POST", f"{link('instanceGroupManagers', NODES, ZONE)}/resize", size=0)
    write("PATCH", link("firewalls", "node-to-master-test-k8s-local"), {"sourceRanges": ["0.0.0.0/0"]})
    write("PATCH", link("routers", "nat-test-k8s-local"), {"nats": []})
    checks = [{"healthCheck": link("httpHealthChecks", name)}]
    write("POST", f"{link('targetPools', name)}/removeHealthCheck", {"healthChecks": checks})
    google.compute.amend(
        link("backendServices", name), "PATCH", "", lambda item: {"backends": [], "fingerprint": item["fingerprint"]}
    )
    google.compute.delete(link("forwardingRules", name))
    planned, repaired, settled = play(checked(present(documents)), present(documents), present(documents))
    updated = ("group-manager", "firewall", "router", "target-pool", "backend-service")
    assert (
        changes(planned)
        == changes(repaired)
        == {("create", "forwarding-rule"), *(("update", kind) for kind in updated)}
    )
    assert not settled["changed"] and f"forwardingRules {name}" in before & google.everything()
    assert google.named("instanceGroupManagers")[NODES]["targetSize"] == 1


def test_api_servers_are_added_and_removed_and_a_disk_is_tuned(sandbox, google, play):
    def step(groups, iops, **options):
        documents = cluster(groups=[group("nodes"), *groups], topology=None)
        for etcd in documents[0]["spec"]["etcdClusters"]:
            etcd["etcdMembers"][0] |= {"volumeType": "hyperdisk-balanced", "volumeIops": iops}
        return present(documents, feature_flags=["+APIServerNodes"], **options)

    def backend():
        return google.named("forwardingRules")["kops-controller-a-test-k8s-local"]["backendService"].split("/")[-1]

    with_servers = step([group("api", "APIServer")], 4000)
    assert [each["changed"] for each in play(step([], 3000), with_servers, with_servers)] == [True, True, False]
    assert backend() == "kops-controller-test-k8s-local"
    assert google.named("disks")["a-etcd-main-test-k8s-local"]["provisionedIops"] == "4000"
    without = step([], 4000, purge_instance_groups=True, cloud_only=True)
    assert [each["changed"] for each in play(without, without)] == [True, False]
    assert [backend()] == list(google.named("backendServices")) == ["api-test-k8s-local"]


def test_a_roll_replaces_the_instances_and_then_their_template(kube_sandbox, google, play):
    def on_cluster(module, **options):
        return task(module, name=NAME, state_store=STORE, **options)

    def of_nodes(collection):
        return [item for name, item in google.named(collection).items() if name.startswith("nodes-")]

    bigger, smaller = (cluster(groups=[group("nodes", size=size, machineType="e2-standard-4")]) for size in (2, 1))
    healthy = on_cluster("kops_status_info", wait=True, wait_timeout=240)
    *_earlier, changed, waiting = play(
        present(cluster(groups=[group("nodes", size=2)])), healthy, present(bigger), present(bigger)
    )
    assert list(changed["needs_roll"]) == ["nodes"] and not waiting["changed"]
    assert len(of_nodes("instanceTemplates")) == 2

    roll = on_cluster("kops_rolling_update", control_plane_stable_time=0)
    rolled, status, again, settled = play(roll, healthy, roll, present(bigger))
    assert rolled["changed"] and not (status["needs_update"] or again["changed"] or settled["changed"])
    assert [item["machineType"].rpartition("/")[2] for item in of_nodes("instances")] == ["e2-standard-4"] * 2
    assert len(of_nodes("instanceTemplates")) == 1

    shrunk, status = play(present(smaller), healthy)
    assert ("create", "drain") in changes(shrunk) and len(status["instances"]) == 2
    play(absent())


def test_delete_takes_what_controllers_made_and_spares_neighbours(sandbox, google, play):
    add_zone(google)
    network = google.make("networks", "shared", autoCreateSubnetworks=False)
    google.make("subnetworks", "shared", network=network, ipCidrRange="10.0.16.0/20")
    subnets = [PRIVATE[0] | {"id": "shared"}]
    ours, *neighbours = ("c.example.com", "x.c.example.com", "ipv6.d.example.com")
    play(*(present(cluster(name, networkID="shared", subnets=subnets, **PUBLIC_DNS)) for name in neighbours))

    def serve(uid, tag):
        name = f"a{uid * 31}"
        check = google.make("httpHealthChecks", f"k8s-{uid * 16}-node", port=10256)
        for rule in (f"k8s-fw-{name}", f"k8s-{uid * 16}-node-http-hc"):
            google.make(
                "firewalls",
                rule,
                network=network,
                targetTags=[tag],
                allowed=[{"IPProtocol": "tcp"}],
                sourceRanges=["0.0.0.0/0"],
            )
        google.make(
            "forwardingRules", name, target=google.make("targetPools", name, healthChecks=[check]), portRange="80-80"
        )

    def add_records(*hosts):
        records = [{"name": f"{host}.", "type": "A", "ttl": 60, "rrdatas": ["192.0.2.1"]} for host in hosts]
        google.session.call("POST", f"{DNS_ZONES}/example/changes", {"additions": records})

    serve("1", "x-c-example-com-k8s-io-role-node")
    add_records(f"shop.{ours}")
    before = google.everything()

    documents = cluster(ours, networkID="shared", subnets=subnets, **PUBLIC_DNS, **ALIASES)
    play(present(documents))
    serve("2", "c-example-com-k8s-io-role-node")
    add_records(f"api.{ours}")
    google.make("disks", "pvc-1", ZONE, sizeGb="10", labels={"k8s-io-cluster-name": "c-example-com"})
    google.grant("roles/viewer", f"serviceAccount:node-c-example-com@{PROJECT}.iam.gserviceaccount.com")
    again, purge, deleted = play(present(documents), checked(absent(ours, purge_data=True)), absent(ours))
    assert not again["changed"]
    assert "pvc-1" in str(purge["plan"]["changes"]) and "pvc-1" in str(deleted["plan"]["kept"])
    assert google.everything() == before | {"disks pvc-1"}
    assert not google.named("subnetworks")["shared"].get("secondaryIpRanges")


def add_ingress(google, cluster_name, uid, front):
    """As ingress-gce names things. Returns their links."""
    network = google.link("networks", dashed := cluster_name.replace(".", "-"))
    rule = {"network": network, "targetTags": [f"{dashed}-k8s-io-role-node"], "allowed": [{"IPProtocol": "tcp"}]}
    make, links = google.make_global, [google.make("firewalls", f"k8s-fw-l7--{uid}", **rule)]
    for name, group_link in (
        (f"k8s-be-30080--{uid}", google.make("instanceGroups", f"k8s-ig--{uid}", ZONE, network=network)),
        (
            neg := f"k8s1-{uid[:8]}-shop-web-80-0a1b2c3d",
            google.make("networkEndpointGroups", neg, ZONE, network=network),
        ),
    ):
        check = make("healthChecks", name, type="HTTP", httpHealthCheck={"port": 80})
        links += [
            group_link,
            check,
            make("backendServices", name, healthChecks=[check], backends=[{"group": group_link}]),
        ]
    name = f"k8s2-{{}}-{front}-shop-web-q1w2e3r4".format
    paths = [{"name": "all", "defaultService": links[6]}]
    links += [
        routes := make("urlMaps", name("um"), defaultService=links[3], pathMatchers=paths),
        redirect := make("urlMaps", name("rm"), defaultUrlRedirect={"httpsRedirect": True}),
        certificate := make("sslCertificates", name("cr")),
        plain := make("targetHttpProxies", name("tp"), urlMap=redirect),
        secure := make("targetHttpsProxies", name("ts"), urlMap=routes, sslCertificates=[certificate]),
        address := make("addresses", name("fr")),
        make("forwardingRules", name("fr"), target=plain, IPAddress=address, portRange="80"),
        make("forwardingRules", name("fs"), target=secure, IPAddress=address, portRange="443"),
    ]
    return links


def test_delete_takes_ingresses_and_what_serves_only_the_cluster(sandbox, google, play):
    ours, neighbour = "c.k8s.local", "d.k8s.local"
    play(present(cluster(ours)), present(cluster(neighbour)))
    going = add_ingress(google, ours, "1234567890abcdef", "aaaa1111")
    staying = add_ingress(google, neighbour, "fedcba0987654321", "bbbb2222")

    def backend(name, check, **body):
        return google.make("backendServices", name, healthChecks=[check], loadBalancingScheme="INTERNAL", **body)

    own, shared = (google.make("healthChecks", name, type="TCP", tcpHealthCheck={"port": 80}) for name in "xy")
    nodes = [{"group": google.named("instanceGroupManagers")["a-nodes-c-k8s-local"]["instanceGroup"]}]
    going += [own, backend("one", own, backends=nodes), backend("two", shared, backends=nodes)]
    staying += [shared, backend("empty", shared)]
    rule = google.compute.get(going[0])
    rule = {key: rule[key] for key in ("network", "targetTags", "allowed")}
    going += [google.make("firewalls", "monitoring-c-k8s-local", **rule), rule["network"]]

    play(absent(ours))
    assert [link for link in going + staying if google.compute.get(link)] == staying


def test_a_name_that_is_a_neighbours_is_refused(sandbox, google, play):
    play(present(cluster("a.b.k8s.local")))
    sandbox.writes()
    # The subnet a of b.k8s.local gives an address the name that a.b.k8s.local has for its public one.
    twin, overlapping = play(*(refused(present(cluster(name))) for name in ("a-b.k8s.local", "b.k8s.local")))
    assert "holds the cluster a.b.k8s.local" in twin["msg"]
    assert "api-a-b-k8s-local: another cluster's has the same name" in overlapping["msg"]
    assert sandbox.writes() == []

    before = google.everything()
    play(present(cluster("b.k8s.local"), apply=False), absent("b.k8s.local"))
    assert google.everything() == before


def test_a_refusal_is_not_taken_for_absence(sandbox, google, play):
    play(present())
    sandbox.control("faults", deny=True, only="firewalls")
    sandbox.writes()
    for result in play(refused(present()), refused(absent())):
        assert "403" in result["msg"] and "firewalls" in result["msg"]
    assert sandbox.writes() == []
