import json
from dataclasses import replace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.data import merged
from ansible_collections.kopsible.kops.plugins.module_utils._spec.channel import Channel
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group
from ansible_collections.kopsible.kops.plugins.module_utils._spec.completion.cluster import complete
from ansible_collections.kopsible.kops.plugins.module_utils._spec.defaults import with_defaults
from ansible_collections.kopsible.kops.plugins.module_utils._spec.flags import FeatureFlags
from ansible_collections.kopsible.kops.plugins.module_utils._spec.lookup import (
    ExistingNetwork,
    ExistingSubnet,
    Lookup,
    MachineType,
)
from ansible_collections.kopsible.kops.plugins.module_utils._spec.pins import with_pins
from ansible_collections.kopsible.kops.plugins.module_utils._spec.short_form.amend.cluster import amend
from ansible_collections.kopsible.kops.plugins.module_utils._spec.short_form.build import build
from ansible_collections.kopsible.kops.plugins.module_utils._spec.short_form.given import named_options
from ansible_collections.kopsible.kops.plugins.module_utils._spec.short_form.options import MAY_BE_EMPTY, OPTIONS

STORE = "s3://store"
NETWORK = ExistingNetwork(
    "vpc-1",
    "10.8.0.0/16",
    [ExistingSubnet("subnet-a", "eu-west-1a", "10.8.1.0/24"), ExistingSubnet("subnet-b", "eu-west-1b", "10.8.2.0/24")],
)


class World(Lookup):
    """A cloud, a registry and a channel whose recommendations a test can move on."""

    def __init__(self):
        self.version, self.edition, self.usual_type = "1.34.2", "spring", "small"
        self.in_use = []
        self.channel_reads = []

    def machine_type(self, name):
        return MachineType(("arm64",) if name.startswith("arm") else ("amd64",), gpu=name == "gpu")

    def default_machine_type(self, cluster, group):
        return self.usual_type

    def network(self, network_id):
        return NETWORK if network_id == NETWORK.id else None

    def network_of_subnet(self, subnet_id):
        return NETWORK if any(subnet.id == subnet_id for subnet in NETWORK.subnets) else None

    def ranges_in_use(self, cluster):
        return self.in_use

    def bucket_url(self, location):
        return "https://tokens.s3.eu-west-1.amazonaws.com/c"

    def image(self, name):
        return name.replace("registry.k8s.io", "mirror.test")

    def channel(self, location=None):
        images = [
            {"name": f"{self.edition}-{architecture}", "providerID": cloud, "architectureID": architecture}
            for cloud in ("aws", "gce", "openstack")
            for architecture in ("amd64", "arm64")
        ]
        spec = {"images": images, "kopsVersions": [{"range": ">=1.36.0-alpha.1", "kubernetesVersion": self.version}]}
        return Channel(location, lambda url: self.channel_reads.append(url) or json.dumps({"spec": spec}).encode())

    def cluster(self, nodes=None, **spec):
        base = {
            "cloudProvider": "aws",
            "topology": {"dns": {"type": "None"}},
            "subnets": [{"name": "a", "zone": "eu-west-1a", "type": "Public"}],
            "etcdClusters": [{"name": "main", "etcdMembers": [{"name": "a", "instanceGroup": "cp"}]}],
        }
        groups = (
            Group({"name": "cp"}, {"role": "Master", "subnets": ["a"]}),
            Group({"name": "nodes"}, {"role": "Node", **(nodes or {})}),
        )
        return Cluster({"name": "c.example.com"}, merged(base, spec), groups)

    def stored(self, cluster, before=None):
        return with_defaults(cluster, before, self, self.channel())

    def completed(self, cluster, pins=None, flags=()):
        effective = with_pins(self.stored(cluster), pins or {}, STORE, self)
        return complete(effective, self, self, FeatureFlags(flags), self.channel())

    def short_form(self, stored=None, purges=False, **options):
        """The cluster as it would be stored. A new one gets a zone if the options name none."""
        if stored is None:
            options = {"zones": ["eu-west-1a"], **options}
            return build("c.example.com", options, STORE, lambda draft: self, self.channel, FeatureFlags())
        given = named_options(options, OPTIONS, MAY_BE_EMPTY)
        manifest = amend(stored, given, lambda draft: self, self.channel, FeatureFlags(), purges)
        kept = {group.name: group for group in stored.groups if not purges or group.name in manifest.implied_groups}
        groups = kept | {group.name: group for group in manifest.groups}
        cluster = replace(manifest.cluster or stored, groups=tuple(groups[name] for name in sorted(groups)))
        return self.stored(cluster, stored)

    def with_subnets(self, *subnets):
        listed = [{"name": f"{kind}-{zone}", "zone": zone, "type": kind} for kind, zone in subnets]
        return replace(self.cluster(subnets=listed), groups=())


@pytest.fixture
def world():
    return World()
