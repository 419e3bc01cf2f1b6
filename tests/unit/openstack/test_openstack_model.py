import random
from dataclasses import replace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._openstack import names
from ansible_collections.kopsible.kops.plugins.module_utils._openstack.cloud import cloud_resources
from ansible_collections.kopsible.kops.plugins.module_utils._openstack.model.checks import (
    credential_problems,
    spec_problems,
)
from ansible_collections.kopsible.kops.plugins.module_utils._openstack.model.facts import Facts
from ansible_collections.kopsible.kops.plugins.module_utils._openstack.model.places import places
from ansible_collections.kopsible.kops.plugins.module_utils._openstack.resources.servers import BLUEPRINT_KEY, Servers
from ansible_collections.kopsible.kops.plugins.module_utils._plan.plan import changed_fields, resolved
from ansible_collections.kopsible.kops.plugins.module_utils._plan.resource import Found
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group
from support.openstack import SSH_KEY, cluster, group


def parsed(documents):
    groups = tuple(Group(each["metadata"], each["spec"]) for each in documents if each["kind"] == "InstanceGroup")
    return Cluster(documents[0]["metadata"], documents[0]["spec"], groups, (SSH_KEY,))


def facts_for(spec, **more):
    things = {each.name: {"id": "an-id"} for each in spec.groups}
    return Facts(things, things, **{"volume_zones": ["nova"], "external_network": {"id": "public"}} | more)


def built(documents, user_data="", **more):
    spec = parsed(documents)
    resources = cloud_resources(spec, facts_for(spec, **more), dict.fromkeys(spec.groups_by_name, user_data))
    outputs = {resource.key: {"id": resource.name, "subnet": "zone-a.test.k8s.local"} for resource in resources}
    return {str(resource.key): resolved(resource, outputs) for resource in resources}


def test_places_go_round_the_subnets_and_only_public_ones_float():
    subnets = [{"name": "zone-a", "type": "Public"}, {"name": "zone-b", "type": "Private"}]
    spec = parsed(cluster(subnets=subnets, groups=[group("Big_nodes", size=3, subnets=["zone-a", "zone-b"])]))
    assert [(place.name, place.zone, place.is_public) for place in places(spec, spec.groups[1])] == [
        ("big-nodes-1-test-k8s-local", "zone-a", True),
        ("big-nodes-2-test-k8s-local", "zone-b", False),
        ("big-nodes-3-test-k8s-local", "zone-a", True),
    ]


def test_a_place_s_number_can_be_read_back():
    chance = random.Random(1)
    for _round in range(200):
        name, group_name = ("".join(chance.choices("a1.-", k=chance.randint(1, 9))) for _each in range(2))
        spec, number = Cluster({"name": name}, {}), chance.randint(1, 500)
        assert names.place_number(spec, group_name, names.place_name(spec, group_name, number)) == number


@pytest.mark.parametrize(
    ("provider", "filters", "expected"),
    [
        ("amphora", True, {"masters": ["10.10.0.0/16"]}),
        ("ovn", True, {"masters": ["192.0.2.0/24"]}),
        ("amphora", False, {"api": ["192.0.2.0/24"], "masters": ["10.10.0.0/16"]}),
    ],
)
def test_who_guards_the_api(provider, filters, expected):
    settings = {"loadbalancer": {"provider": provider}}
    spec = cluster(balanced=True, settings=settings, kubernetesApiAccess=["192.0.2.0/24"])
    sources = {}
    for resource in built(spec, listeners_filter_sources=filters).values():
        if resource.settings.get("port_range_min") == 443 and "remote_ip_prefix" in resource.settings:
            sources.setdefault(resource.name.split(".")[0], []).append(resource.settings["remote_ip_prefix"])
    assert sources == expected


@pytest.mark.parametrize(
    ("documents", "path"),
    [
        (cluster(balanced=True, settings={"loadbalancer": {"useOctavia": False}}), "loadbalancer.useOctavia"),
        (cluster(settings={"loadbalancer": {"useOctavia": True}}), "openstack.loadbalancer"),
        (cluster(groups=[group("nodes", annotations={"serverGroupAffinity": "apart"})]), "serverGroupAffinity]"),
        (cluster(groups=[group("nodes", annotations={"osVolumeBoot": "true"})]), "osVolumeSize]"),
        (cluster(groups=[group("nodes", cloudLabels={"note": "x" * 256})]), "spec.cloudLabels"),
    ],
)
def test_refusals(documents, path):
    spec = parsed(documents)
    (problem,) = spec_problems(spec, facts_for(spec))
    assert problem.path.endswith(path)


def test_a_token_cannot_be_passed_on():
    assert [problem.path for problem in credential_problems({"OS_TOKEN": "t", "OS_REGION_NAME": "r"})] == ["openstack"]


def worker(user_data="", **spec):
    return built(cluster(groups=[group("nodes", **spec)]), user_data)["server nodes-1-test-k8s-local"]


def test_the_blueprint_follows_what_a_server_is_made_from():
    first = worker().fields["blueprint"]
    assert worker(size=5).fields["blueprint"] == first
    others = [worker(image="new"), worker(machineType="big"), worker(zones=["z"]), worker("#!/bin/sh")]
    assert len({first, *(server.fields["blueprint"] for server in others)}) == 5


@pytest.mark.parametrize(
    ("blueprint", "generation", "server", "expected"),
    [
        ("same", "0", {}, set()),
        ("same", "7", {}, {"generation"}),
        ("same", "outdated", {}, {"generation"}),
        ("other", "0", {}, {"needs_update"}),
        ("other", "outdated", {}, set()),
        (None, "0", {}, set()),
        (None, "7", {}, {"needs_update"}),
        ("same", "0", {"status": "ERROR"}, {"state"}),
        ("same", "0", {"status": "ERROR", "OS-SRV-USG:launched_at": "2026-01-01T00:00:00"}, set()),
        ("same", "0", {"OS-EXT-STS:task_state": "deleting"}, {"state"}),
    ],
)
def test_marks(blueprint, generation, server, expected):
    wanted = worker()
    marks = {"cluster_generation": "0", "ig_generation": generation}
    marks[BLUEPRINT_KEY] = wanted.fields["blueprint"] if blueprint == "same" else blueprint
    found = Found(wanted.name, marks, {"item": {"status": "ACTIVE"} | server})
    assert changed_fields(Servers.__new__(Servers).compare(wanted, found)) == expected


def test_a_named_key_pair_needs_no_key():
    spec = replace(parsed(cluster(sshKeyName="team.key")), ssh_keys=())
    assert list(spec_problems(spec, facts_for(spec))) == []
    resources = cloud_resources(spec, facts_for(spec), dict.fromkeys(spec.groups_by_name, ""))
    assert [(each.name, each.shared) for each in resources if each.kind == "key-pair"] == [("team-key", True)]
