"""Servers, with their ports and volumes."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping
from types import MappingProxyType
from typing import ClassVar

from .. import consoles
from ..cloud import LaunchFault, Machine
from ..emulation import Failure, Json, timestamp, topology_labels
from ..messages import Response, json_response
from .cinder import WithMetadata
from .routing import floating_addresses
from .site import REGION, USER_ID, ZONES
from .table import conflict
from .wire import Ask, Route, bad_request

_LONGEST_USER_DATA = 65535
_WITH_EMBEDDED_FLAVOR, _WITH_TAGS, _WITH_VOLUME_TYPE = 47, 52, 67
_CLUSTER_KEY = "KubernetesCluster"
_FAULTS: dict[LaunchFault, str] = {
    "quota": "Build of instance aborted: VolumeSizeExceedsAvailableQuota: Requested volume exceeds allowed quota.",
    "capacity": "No valid host was found.",
    "key": "Build of instance aborted: Key manager error: the key of the encrypted volume cannot be read.",
}


class Servers(WithMetadata):
    service, path, singular, plural = "nova", "servers", "server", "servers"
    fixed = ("flavorRef", "imageRef", "key_name", "networks", "user_data", "config_drive", "min_count", "max_count")
    fields: ClassVar[Json] = {
        **dict.fromkeys((*fixed, "name", "description")),
        **{name: [] for name in ("block_device_mapping_v2", "security_groups", "tags")},
        "availability_zone": ZONES[0],
        "metadata": {},
    }
    outputs: ClassVar[Json] = {
        **dict.fromkeys(("group", "launched_at", "fault")),
        "status": "BUILD",
        "task_state": "spawning",
        "locked": False,
        "own": [],
    }
    required = ("name", "flavorRef")
    # By cluster and instance group.
    launch_faults: Mapping[tuple[str, str], LaunchFault] = MappingProxyType({})

    def routes(self) -> Iterator[Route]:
        yield from super().routes()
        yield self.route("GET", "/{id}/os-interface", "interfaces", self._on_interfaces)
        yield self.route("POST", "/{id}/action", "action", self._on_action)

    def settle(self, item: Json, before: Json | None) -> None:
        super().settle(item, before)
        if before and (before["status"] != "ACTIVE" or before["task_state"] or before["locked"]):
            raise conflict("InstanceInvalidState", f"Cannot update instance {item['id']} in its present state")
        for key in item["metadata"]:
            if not re.fullmatch(r"[-a-zA-Z0-9_:. ]+", key):
                raise bad_request(f"Invalid input for field/attribute metadata. {key!r} does not match its pattern.")

    def matches(self, item: Json, name: str, values: list[str]) -> bool:
        if name == "name":
            return bool(re.search(values[0], item["name"]))
        return name == "metadata" or super().matches(item, name, values)

    def _check(self, given: Json, hints: Json, ask: Ask) -> None:
        devices = given.get("block_device_mapping_v2", ())
        roots = [device for device in devices if str(device.get("boot_index")) == "0"]
        if not given.get("imageRef") and not roots:
            raise bad_request("Missing imageRef attribute")
        if len(given.get("user_data") or "") > _LONGEST_USER_DATA:
            raise bad_request("Invalid input for field/attribute user_data: it is too long.")
        base64.b64decode(given.get("user_data") or "", validate=True)
        if "tags" in given and ask.microversion < _WITH_TAGS:
            raise bad_request("Additional properties are not allowed ('tags' was unexpected)")
        if any("volume_type" in device for device in devices) and ask.microversion < _WITH_VOLUME_TYPE:
            raise bad_request("Additional properties are not allowed ('volume_type' was unexpected)")
        if not isinstance(given.get("networks"), list):
            raise bad_request("The sandbox needs a list of networks or ports.")
        named = [
            ("flavors", given["flavorRef"]),
            ("images", given.get("imageRef")),
            ("keypairs", given.get("key_name")),
            ("server_groups", hints.get("group")),
            *((f"{device.get('source_type')}s", device.get("uuid")) for device in devices),
            *(("ports", each["port"]) if "port" in each else ("networks", each["uuid"]) for each in given["networks"]),
        ]
        try:
            found = [(table, self.world[table].get(key)) for table, key in named if key]
        except Failure as failure:
            raise bad_request(failure.message) from None
        for table, item in found:
            if table == "ports" and item["device_id"]:
                raise conflict("PortInUse", f"Port {item['id']} is still in use.")
            if table == "volumes" and item["status"] != "available":
                raise bad_request(f"Block Device Mapping is Invalid: volume {item['id']} is {item['status']}.")

    def on_create(self, ask: Ask) -> Response:
        given = self.accepted(ask.part("server"))
        hints = ask.body.get("os:scheduler_hints") or ask.body.get("OS-SCH-HNT:scheduler_hints") or {}
        self._check(given, hints, ask)
        metadata = given.get("metadata", {})
        fault = self.launch_faults.get((metadata.get(_CLUSTER_KEY), metadata.get("KopsInstanceGroup")))
        # A server that finds no host is given neither ports nor volumes.
        item = self.add(**given, group=hints.get("group"), has_host=not (ask.quirks.fails_late or fault))

        def start() -> None:
            if item["task_state"] != "spawning":
                return
            if item["has_host"]:
                item.update(status="ACTIVE", task_state=None, launched_at=timestamp()[:-1])
            else:
                item.update(status="ERROR", task_state=None, fault=_FAULTS[fault or "capacity"])

        self.world.timeline.after(ask.delay, start)
        return json_response({"server": {"id": item["id"], "links": [], "adminPass": "sandbox"}}, 202)

    def added(self, item: Json) -> None:
        """`own` lists what Nova makes for the server, and deletes with it."""
        if not item["has_host"]:
            return
        ports, volumes = self.world["ports"], self.world["volumes"]
        names = {group["name"] for group in item["security_groups"]}
        groups = [each["id"] for each in self.world["security_groups"].where() if names & {each["id"], each["name"]}]
        for wish in item["networks"]:
            if "port" in wish:
                port = ports.get(wish["port"])
            else:
                port = ports.add(network_id=wish["uuid"], security_groups=groups or None)
                item["own"].append(port["id"])
            ports.change(port, device_id=item["id"], device_owner=f"compute:{item['availability_zone']}")
        for device in item["block_device_mapping_v2"]:
            if device.get("destination_type") == "volume":
                new = {"size": int(device.get("volume_size", 0)), "availability_zone": item["availability_zone"]}
                volume = (
                    volumes.get(device["uuid"]) if device["source_type"] == "volume" else volumes.add(**new, name="")
                )
                self._attach(item, volume)
                item["own"] += [volume["id"]] if device.get("delete_on_termination") else []
        for volume in self._etcd_volumes(item):
            self._attach(item, volume)

    def _attach(self, server: Json, volume: Json) -> None:
        volume.update(status="in-use", attachments=[{"server_id": server["id"], "volume_id": volume["id"]}])

    def _etcd_volumes(self, server: Json) -> list[Json]:
        """Those that etcd-manager would attach: a free one of each etcd cluster."""
        own, chosen = server["metadata"], dict[str, Json]()
        for volume in self.world["volumes"].where(attachments=[]) if own.get("KopsRole") == "ControlPlane" else ():
            is_ours = volume["status"] in ("creating", "available") and volume["metadata"].get(_CLUSTER_KEY) == own.get(
                _CLUSTER_KEY
            )
            if is_ours and volume["availability_zone"] == server["availability_zone"]:
                chosen |= {key: volume for key in volume["metadata"] if key.startswith("k8s.io/etcd/")}
        return list(chosen.values())

    def _ports(self, server: Json) -> list[Json]:
        return self.world["ports"].where(device_id=server["id"])

    def _volumes(self, server: Json) -> list[Json]:
        attached = self.world["volumes"].where(status="in-use")
        return [volume for volume in attached if volume["attachments"][0]["server_id"] == server["id"]]

    def delete(self, item: Json, ask: Ask) -> None:
        def fail() -> None:
            item.update(status="ERROR", task_state=None, fault="The hypervisor did not answer.")

        if item["locked"]:
            raise conflict("InstanceIsLocked", f"Instance {item['id']} is locked")
        item["task_state"] = "deleting"
        self.world.timeline.after(ask.delay, fail if ask.quirks.fails_late else lambda: self.remove(item))

    def _on_action(self, ask: Ask) -> Response:
        item, (action,) = self.get(ask.arguments["id"]), ask.body
        if action == "os-getConsoleOutput":
            if not item["has_host"]:
                raise conflict("InstanceNotReady", f"Instance {item['id']} is not ready")
            lines, length = consoles.output(item["id"]).splitlines(keepends=True), ask.part(action).get("length")
            kept = len(lines) if length is None or int(length) < 0 else int(length)
            return json_response({"output": "".join(lines[max(len(lines) - kept, 0) :])})
        if action in ("lock", "unlock"):
            item["locked"] = action == "lock"
        elif action == "os-resetState":
            item.update(status=ask.part(action)["state"].upper(), task_state=None)
        else:
            raise bad_request(f"The sandbox does not play the action {action}.")
        return Response(202)

    def remove(self, item: Json) -> None:
        for port in self._ports(item):
            port.update(device_id="", device_owner="", status="DOWN")
            if port["id"] in item["own"]:
                self.world["ports"].remove(port)
        for volume in self._volumes(item):
            volume.update(status="available", attachments=[])
            if volume["id"] in item["own"]:
                self.world["volumes"].remove(volume)
        super().remove(item)

    def _on_interfaces(self, ask: Ask) -> Response:
        ports = self._ports(self.get(ask.arguments["id"]))
        listed = [{"port_id": p["id"], "net_id": p["network_id"], "fixed_ips": p["fixed_ips"]} for p in ports]
        return json_response({"interfaceAttachments": listed})

    def _addresses(self, server: Json) -> Iterator[tuple[str, str, str]]:
        """The network's name, the kind of address, and the address."""
        for port in self._ports(server):
            network = self.world["networks"].get(port["network_id"])["name"]
            yield from ((network, "fixed", address["ip_address"]) for address in port["fixed_ips"])
            yield from ((network, "floating", address) for address in floating_addresses(self.world, port["id"]))

    def shown(self, item: Json, ask: Ask) -> Json:
        flavor, addresses = self.world["flavors"].get(item["flavorRef"]), dict[str, list[Json]]()
        for network, kind, address in self._addresses(item) if item["status"] == "ACTIVE" else ():
            entry = {"addr": address, "version": 6 if ":" in address else 4, "OS-EXT-IPS:type": kind}
            addresses.setdefault(network, []).append(entry)
        embedded = {"original_name": flavor["name"], **{name: flavor[name] for name in ("vcpus", "ram", "disk")}}
        groups = (
            self.world["security_groups"].get(key) for port in self._ports(item) for key in port["security_groups"]
        )
        return {
            **{name: item[name] for name in ("id", "name", "status", "metadata", "key_name", "tags", "locked")},
            **dict.fromkeys(("created", "updated"), item["created_at"] + "Z"),
            "addresses": addresses,
            "config_drive": "True" if item["config_drive"] else "",
            "flavor": embedded if ask.microversion >= _WITH_EMBEDDED_FLAVOR else {"id": flavor["id"]},
            "image": {"id": item["imageRef"]} if item["imageRef"] else "",
            "security_groups": [{"name": group["name"]} for group in groups],
            "tenant_id": item["project_id"],
            "user_id": USER_ID,
            "OS-EXT-AZ:availability_zone": item["availability_zone"],
            "OS-EXT-STS:task_state": item["task_state"],
            "OS-EXT-STS:vm_state": item["status"].lower().replace("build", "building"),
            "OS-SRV-USG:launched_at": item["launched_at"],
            **({"fault": {"code": 500, "message": item["fault"]}} if item["fault"] else {}),
            "os-extended-volumes:volumes_attached": [{"id": volume["id"]} for volume in self._volumes(item)],
        }

    def machines(self) -> list[Machine]:
        return [self._machine(item) for item in self.where() if item["has_host"] and item["task_state"] != "deleting"]

    def _machine(self, item: Json) -> Machine:
        addresses = {kind: address for _network, kind, address in reversed(list(self._addresses(item)))}
        keys = (item["imageRef"], *(device.get("uuid") for device in item["block_device_mapping_v2"]))
        is_arm = any(image["id"] in keys for image in self.world["images"].where(architecture="aarch64"))
        flavor = self.world["flavors"].get(item["flavorRef"])["name"]
        return Machine(
            id=item["id"],
            node_name=item["name"],
            provider_id=f"openstack:///{item['id']}",
            user_data=base64.b64decode(item["user_data"] or ""),
            private_address=addresses.get("fixed", ""),
            public_address=addresses.get("floating"),
            labels=topology_labels(REGION, item["availability_zone"], flavor, is_arm),
        )
