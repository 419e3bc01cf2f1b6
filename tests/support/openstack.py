"""Manifests for the sandbox's OpenStack, and a test's own view of it."""

from ansible_collections.kopsible.kops.plugins.module_utils._common.data import merged
from ansible_collections.kopsible.kops.plugins.module_utils._openstack import api
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.openstack import (
    OpenStackOptions,
    OpenStackSession,
)
from ansible_collections.kopsible.kops.plugins.module_utils._store.swift import SwiftStore

from . import manifests
from .manifests import NAME

STORE = "swift://kops-state"
SSH_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHOGgjUXqJAGOKbfnunZOeJtagko5lq8MRujdQf015TC test"
OCTAVIA = {"useOctavia": True, "provider": "amphora", "method": "ROUND_ROBIN", "floatingNetwork": "public"}
COUNTED = (
    *(api.NETWORKS, api.SUBNETS, api.ROUTERS, api.PORTS, api.FLOATING_IPS, api.SECURITY_GROUPS, api.RULES),
    *(api.SERVERS, api.SERVER_GROUPS, api.KEY_PAIRS, api.VOLUMES),
    *(api.BALANCERS, api.LISTENERS, api.POOLS, api.MONITORS),
)


def group(name, role="Node", size=1, annotations=None, **spec):
    machine = {"image": "ubuntu-24.04", "machineType": "m1.medium", "subnets": ["zone-a"]}
    document = manifests.group(name, role, size, **machine | spec)
    if annotations:
        document["metadata"]["annotations"] = {f"openstack.kops.io/{key}": text for key, text in annotations.items()}
    return document


def cluster(name=NAME, groups=None, control_planes=1, balanced=False, settings=None, **spec):
    """With `balanced`, the subnet is private and Octavia fronts the API. `settings` joins cloudConfig.openstack."""
    section = {"router": {"externalNetwork": "public"}, **({"loadbalancer": OCTAVIA} if balanced else {})}
    base = {
        "cloudProvider": "openstack",
        "cloudConfig": {"openstack": merged(section, settings or {})},
        "api": {"loadBalancer": {"type": "Public"}} if balanced else {"dns": {}},
        "subnets": [{"name": "zone-a", "zone": "zone-a", "type": "Private" if balanced else "Public"}],
    }
    key = {"name": "admin", "labels": {"kops.k8s.io/cluster": name}}
    return [
        manifests.cluster(name, [], control_planes, **base | spec)[0],
        *(group(f"control-{letter}", "Master") for letter in "abc"[:control_planes]),
        *([group("nodes")] if groups is None else groups),
        {
            "apiVersion": "kops.k8s.io/v1alpha2",
            "kind": "SSHCredential",
            "metadata": key,
            "spec": {"publicKey": SSH_KEY},
        },
    ]


class Project(api.Api):
    def __init__(self):
        super().__init__(OpenStackSession(OpenStackOptions()))
        self.store = SwiftStore(self.session)

    def add(self, collection, **body):
        return self.create(collection, body)

    def named(self, collection, name):
        (item,) = (item for item in self.listed(collection) if item["name"] == name)
        return item

    def servers(self):
        """By place."""
        return {server["metadata"]["KopsName"]: server for server in self.listed(api.SERVERS)}

    def census(self):
        """How many there are of each thing."""
        files = [url for url in self.store.files(STORE) if "kopsible-claims" not in url and "/ansible/" not in url]
        return {"files": len(files)} | {collection.many: len(self.listed(collection)) for collection in COUNTED}
