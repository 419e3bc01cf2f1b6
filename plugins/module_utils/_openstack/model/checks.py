"""What OpenStack cannot make of a completed spec, and what it makes differently from what one might expect."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._common.errors import Problem
from ..._spec.cluster import Cluster, Group
from .. import names
from .balancer import balanced_subnet, listener_sources
from .facts import Facts
from .places import places
from .servers import group_metadata
from .volumes import volume_zone

_SECTION = "spec.cloudConfig.openstack"
_POLICIES = ("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")
_METADATA_LIMIT = 255
# kOps accepts these on OpenStack, and reads them only on other clouds.
_IDLE_IN_GROUP = (
    "capacityRebalance cpuCredits detailedInstanceMonitoring externalLoadBalancers gcpProvisioningModel iam "
    "guestAccelerators instanceInterruptionBehavior instanceMetadata instanceProtection maxInstanceLifetime maxPrice "
    "mixedInstancesPolicy rootVolumeEncryption rootVolumeEncryptionKey rootVolumeIops rootVolumeOptimization "
    "rootVolumeSize rootVolumeThroughput rootVolumeType securityGroupOverride spotDurationInMinutes suspendProcesses "
    "tenancy volumes warmPool"
)
_IDLE_IN_CLUSTER = "additionalPolicies externalPolicies api.loadBalancer.subnets"
_IDLE_IN_MEMBER = "encryptedVolume kmsKeyId volumeIops volumeThroughput"


def spec_problems(cluster: Cluster, facts: Facts) -> Iterator[Problem]:
    if len(cluster.ssh_keys) > 1 or not (cluster.ssh_keys or cluster.get("sshKeyName")):
        remedy = "give ssh_public_key or one SSHCredential, or name an existing key pair in spec.sshKeyName"
        yield Problem("ssh_public_key", f"OpenStack takes one key, and there are {len(cluster.ssh_keys)}; {remedy}")
    if names.has_balancer(cluster):
        if not names.setting(cluster, "loadbalancer.useOctavia"):
            cause = "the built-in engine lacks Neutron's retired load balancers"
            yield Problem(f"{_SECTION}.loadbalancer.useOctavia", f"{cause}; set it (os_octavia), or use engine: kops")
        if not balanced_subnet(cluster):
            yield Problem(f"{_SECTION}.loadbalancer", "it needs a subnet of type Private; add one, or remove it")
    floats = names.has_balancer(cluster) or any(place.is_public for place in places(cluster, *cluster.groups))
    if floats and not facts.external_network:
        yield Problem(f"{_SECTION}.router.externalNetwork", "floating addresses come from it; name one (os_ext_net)")
    for index, subnet in enumerate(cluster.subnets):
        if subnet.get("id") and not cluster.shares_network:
            yield Problem(f"spec.subnets[{index}].id", "a shared subnet lies in a shared network; set spec.networkID")
    for member in (member for etcd in cluster.etcd_clusters for member in etcd["etcdMembers"]):
        if (zone := volume_zone(cluster, member, facts)) not in facts.volume_zones:
            message = f"Cinder has no zone {zone!r} for etcd's volumes; set one of {', '.join(facts.volume_zones)}"
            yield Problem(f"{_SECTION}.blockStorage.override-volume-az", message)
    for group in cluster.groups:
        for field, message in _group_faults(cluster, group, facts):
            yield Problem(f"InstanceGroup {group.name}: {field}", message)


def _group_faults(cluster: Cluster, group: Group, facts: Facts) -> Iterator[tuple[str, str]]:
    path = f"metadata.annotations[{names.ANNOTATION}{{}}]".format
    if names.annotation(group, "serverGroupAffinity", _POLICIES[0]) not in _POLICIES:
        yield path("serverGroupAffinity"), f"is no policy; use one of {', '.join(_POLICIES)}"
    size = names.annotation(group, "osVolumeSize") or str(facts.images[group.name].get("min_disk", 0))
    if names.annotation(group, "osVolumeBoot") in ("true", "enabled") and not (size.isdecimal() and int(size)):
        yield path("osVolumeSize"), "the boot volume needs a size; give a whole number of GB"
    for key, value in group_metadata(cluster, group, facts).items():
        if max(len(key), len(value)) > _METADATA_LIMIT:
            yield "spec.cloudLabels", f"Nova takes {_METADATA_LIMIT} characters for the metadata {key}; shorten it"


def credential_problems(environ: Mapping[str, str]) -> Iterator[Problem]:
    """The control plane signs in by itself, and knows fewer ways than the SDK."""
    pairs = (("OS_USERNAME", "OS_PASSWORD"), ("OS_APPLICATION_CREDENTIAL_ID", "OS_APPLICATION_CREDENTIAL_SECRET"))
    if not any(all(map(environ.get, pair)) for pair in pairs):
        remedy = "sign in with a user's name and password, or an application credential's ID and secret"
        yield Problem("openstack", f"the control plane cannot use these credentials; {remedy}")
    if not environ.get("OS_REGION_NAME"):
        yield Problem("openstack.region_name", "the control plane needs the region; set it, or OS_REGION_NAME")


def surprises(cluster: Cluster, facts: Facts) -> Iterator[str]:
    members = [member for etcd in cluster.etcd_clusters for member in etcd["etcdMembers"]]
    idle = [
        *(f"spec.{field}" for field in _IDLE_IN_CLUSTER.split() if cluster.get(field)),
        *(f"An etcd member's {field}" for field in _IDLE_IN_MEMBER.split() if any(m.get(field) for m in members)),
        *(f"A group's spec.{field}" for field in _IDLE_IN_GROUP.split() if any(g.get(field) for g in cluster.groups)),
    ]
    yield from (f"{field} has no effect on OpenStack, as with kOps." for field in idle)
    if facts.listeners_filter_sources and not listener_sources(cluster):
        yield "spec.kubernetesApiAccess has no IPv4 range, so Octavia lets every address reach the API, as with kOps."
