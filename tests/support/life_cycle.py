"""A small cluster's life on each cloud, as steps that run in a process of their own."""

from dataclasses import dataclass

from ansible_collections.kopsible.kops.plugins.modules import kops_cluster, kops_rolling_update, kops_status_info

from . import gce, manifests, openstack, snapshots
from .manifests import NAME, REGION
from .runs import Run
from .sandbox import BUCKET

STEPS = ("create", "change", "roll", "delete")
_BEHIND_NAT = [
    {"name": name, "type": kind, "zone": f"{REGION}a"} for name, kind in (("a", "Private"), ("u", "Utility"))
]


@dataclass(frozen=True)
class Cloud:
    store: str
    builders: object
    options: dict
    snapshots: type
    # The call that makes a firewall, and the kind of what it makes.
    firewall: tuple

    def manifest(self, changed=False, groups=None, **spec):
        """The change alters, adds and removes resources, and outdates every instance."""
        sizes = groups or dict.fromkeys(("nodes", "more")[: 1 + changed], 1)
        return self.builders.cluster(
            groups=[self.builders.group(name, size=size) for name, size in sizes.items()],
            sshAccess=["192.0.2.0/24" if changed else "198.51.100.0/24"],
            cloudLabels={"after" if changed else "before": "x"},
            kubelet={"anonymousAuth": False, "maxPods": 50 + changed},
            **self.options | spec,
        )

    def start(self, step, **options):
        options |= {"name": NAME, "state_store": self.store}
        if step == "roll":
            return Run(kops_rolling_update, control_plane_stable_time=0, **{"cloud_only": True} | options)
        if step == "status":
            return Run(kops_status_info, wait=True, wait_timeout=240, **options)
        if step == "delete":
            return Run(kops_cluster, state="absent", **options)
        return Run(kops_cluster, **{"definition": self.manifest(changed=step == "change")} | options)


CLOUDS = {
    "aws": Cloud(
        f"s3://{BUCKET}",
        manifests,
        {"subnets": _BEHIND_NAT},
        snapshots.AwsSnapshots,
        ("CreateSecurityGroup", "security-group"),
    ),
    "gce": Cloud(gce.STORE, gce, {}, snapshots.GceSnapshots, ("firewalls.insert", "firewall")),
    "openstack": Cloud(
        openstack.STORE,
        openstack,
        {"balanced": True},
        snapshots.OpenStackSnapshots,
        ("security_groups.create", "security-group"),
    ),
}
