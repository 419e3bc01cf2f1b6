"""Instances, with their disks and addresses."""

from __future__ import annotations

from ... import consoles
from ...cloud import EtcdVolume, Machine
from ...emulation import PUBLIC_RANGE, Json, free_address, topology_labels
from ..discovery import required
from .inventory import Inventory
from .links import beside, last, project_of, region_of

CLUSTER_LABEL = "k8s-io-cluster-name"
_ETCD_LABEL = "k8s-io-etcd-"
_CONTROL_PLANE_LABELS = {"k8s-io-role-master", "k8s-io-role-control-plane"}


class Instances:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory = inventory

    def start(self, item: Json) -> None:
        inventory, link = self._inventory, item["selfLink"]
        taken = inventory.taken_addresses()
        for interface in item["networkInterfaces"]:
            if "subnetwork" not in interface:
                raise required("resource.networkInterfaces.subnetwork")
            subnet = inventory.get(interface["subnetwork"])
            interface.update(network=subnet["network"], networkIP=free_address(subnet["ipCidrRange"], taken))
            for config in interface.get("accessConfigs", ()):
                config["natIP"] = free_address(PUBLIC_RANGE, taken)
        for disk in item["disks"]:
            if (wanted := disk.pop("initializeParams", None)) is not None:
                disk["source"] = beside(link, "disks", item["name"] + (f"-{disk['index']}" if disk["index"] else ""))
                kind = beside(link, "diskTypes", last(wanted.get("diskType", "pd-standard")))
                size, labels = wanted.get("diskSizeGb", "10"), wanted.get("labels")
                inventory.add(disk["source"], {"type": kind, "sizeGb": size, "labels": labels})
        for disk in self._etcd_disks(item):
            item["disks"].append({"source": disk, "deviceName": last(disk), "autoDelete": False, "boot": False})
        inventory.save(item)

    def _etcd_disks(self, item: Json) -> list[str]:
        """Those that etcd-manager would attach: a free one of each etcd cluster."""
        own, chosen = item.get("labels", {}), dict[str, str]()
        for disk in self._inventory.all("disks") if own.keys() & _CONTROL_PLANE_LABELS else ():
            labels = disk.get("labels", {})
            fits = disk["zone"] == item["zone"] and labels.get(CLUSTER_LABEL) == own.get(CLUSTER_LABEL)
            if fits and not self._inventory.users(disk["selfLink"]):
                chosen |= {name: disk["selfLink"] for name in labels if name.startswith(_ETCD_LABEL)}
        return sorted(set(chosen.values()) - self._inventory.unready)

    def etcd_volumes(self, cluster_name: str) -> list[EtcdVolume]:
        """In a label's value, kOps writes a slash as -2f and a dash as -2d."""
        return [
            EtcdVolume(disk["id"], key.removeprefix(_ETCD_LABEL), value.partition("-2f")[0].replace("-2d", "-"))
            for disk in self._inventory.all("disks")
            if disk.get("labels", {}).get(CLUSTER_LABEL) == cluster_name.replace(".", "-")
            for key, value in disk["labels"].items()
            if key.startswith(_ETCD_LABEL)
        ]

    def destroy_disk(self, disk_id: str) -> None:
        link = next(disk["selfLink"] for disk in self._inventory.all("disks") if disk["id"] == disk_id)
        for item in map(self._inventory.get, self._inventory.users(link)):
            item["disks"] = [disk for disk in item["disks"] if disk["source"] != link]
            self._inventory.save(item)
        self._inventory.remove(link)

    def serial_output(self, link: str, start: int) -> Json:
        """A negative `start` counts from the end."""
        text = consoles.output(self._inventory.get(link)["id"])
        contents = text[start:]
        positions = {"start": str(len(text) - len(contents)), "next": str(len(text))}
        return {"kind": "compute#serialPortOutput", "contents": contents, **positions}

    def remove(self, link: str) -> None:
        for disk in (self._inventory.find(link) or {}).get("disks", ()):
            if disk.get("autoDelete"):
                self._inventory.remove(disk["source"])
        self._inventory.remove(link)

    def machines(self) -> list[Machine]:
        return [self._machine(item) for item in self._inventory.all("instances") if item["status"] == "RUNNING"]

    def _machine(self, item: Json) -> Machine:
        link, zone, interface = item["selfLink"], last(item["zone"]), item["networkInterfaces"][0]
        metadata = {entry["key"]: entry.get("value", "") for entry in item["metadata"].get("items", ())}
        size = self._inventory.get(item["machineType"])
        return Machine(
            id=item["id"],
            node_name=item["name"],
            provider_id=f"gce://{project_of(link)}/{zone}/{item['name']}",
            user_data=(metadata.get("user-data") or metadata.get("startup-script", "")).encode(),
            private_address=interface["networkIP"],
            public_address=next((config["natIP"] for config in interface.get("accessConfigs", ())), None),
            labels=topology_labels(region_of(link), zone, size["name"], size["architecture"] == "ARM64"),
        )
