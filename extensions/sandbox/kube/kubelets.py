"""Plays the kubelets of one cluster. No container runs: pods only report that they do."""

from __future__ import annotations

import ipaddress
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from .. import consoles
from ..cloud import Machine
from ..emulation import merged
from . import channels, objects
from .agenda import Agenda
from .api import Api
from .boot import Boot, Json, hash_of, parse
from .endpoints import Endpoints, deletes_leases
from .etcd_manager import EtcdManager
from .script import Script
from .trust import KEYSET, Trust, read_trust

_SYSTEM_PODS = "namespaces/kube-system/pods"
# Seconds until an add-on that failed is tried again, and until the next look for the add-ons' pods.
_RETRY_PAUSE, _POD_PAUSE = 2, 0.2


@dataclass
class Member:
    machine: Machine
    boot: Boot
    flaw: str | None
    state: str = "booting"  # then "refused" or "joined", and at last "left"
    node_uid: str = ""
    cordoned: bool = False
    runs_etcd: bool = False
    # Whether it was let in while no API server ran. A real one would still be trying to register.
    is_early: bool = False
    config: Json = field(default_factory=dict)
    trust: Trust | None = None
    mirror_pods: dict[str, Json] = field(default_factory=dict)


class _Obstacle(NamedTuple):
    reason: str
    # What the console shows, in the words of kOps's upup/pkg/fi/nodeup/command.go where nodeup is the one to speak.
    complaint: str
    program: str = "nodeup"


def _nodeup_fails(reason: str, error: str) -> _Obstacle:
    return _Obstacle(reason, f"got error running nodeup (will retry in 30s): {error}")


def _path(pod: Json) -> str:
    return f"namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


class Kubelets:
    def __init__(
        self,
        api: Api,
        config_base: str,
        read: Callable[[str], bytes | None],
        script: Script,
        serve_as: Callable[[list[Trust]], None],
        etcd: EtcdManager,
    ) -> None:
        """`serve_as` is told what the nodes that run an API server trust, whenever they change."""
        self._api, self._config_base, self._read, self._script = api, config_base, read, script
        self._serve_as, self._etcd, self._endpoints = serve_as, etcd, Endpoints(api)
        # By machine ID, the oldest first.
        self._servers: dict[str, Trust] = {}
        self._agenda = Agenda()
        self._pod_addresses = ipaddress.ip_network("100.96.0.0/11").hosts()
        self._stopping_pods: set[str] = set()
        self.channel = channels.Channel(api, config_base, read)
        self._awaits_channel = False
        # Replaced as a whole, so that any thread may read it.
        self.members: dict[str, Member] = {}

    def follow(self, machines: list[tuple[Machine, Boot]]) -> None:
        """Take note of the machines that run now. The state store may have changed too."""
        before, now, boot_time = self.members, {}, self._script.settings.boot_time
        for machine, boot in machines:
            known = before.get(machine.node_name)
            if known and known.machine.id == machine.id:
                now[machine.node_name] = known
            else:
                now[machine.node_name] = Member(machine, boot, self._script.next_flaw(boot))
        self.members = now
        self._agenda.add(lambda: self._etcd.look(self._etcd_peers()))
        # First, as a real control plane has applied a change before a new machine has booted.
        self._agenda.add(self._follow_channel)
        for name, member in before.items():
            if now.get(name) is not member:
                self._agenda.add(partial(self._leave, member))
        for name, member in now.items():
            if before.get(name) is not member:
                self._record("launched", member)
                self._agenda.add(partial(self._join, member), boot_time)
            elif member.state == "refused":  # nodeup keeps trying
                self._agenda.add(partial(self._join, member))

    def run(self, stopped: threading.Event) -> None:
        def watch(resource: str, handle: Callable[[str, Json], None]) -> None:
            while not stopped.wait(0.1):
                for change, item in self._api.watch(resource):
                    self._agenda.add(partial(handle, change, item))

        for arguments in (("pods", self._pod_changed), ("nodes", self._node_changed)):
            threading.Thread(target=watch, args=arguments, daemon=True).start()
        self._agenda.run()

    def stop(self) -> None:
        self._agenda.close()

    def _record(self, event: str, member: Member, **details: str) -> None:
        self._script.record(event, member.boot, member.machine.node_name, **details)

    def _obstacle(self, member: Member, config: bytes | None) -> _Obstacle | None:
        boot = member.boot
        if member.flaw == "no_join":
            return _nodeup_fails("a test asked for it", "the sandbox was told to keep this node from joining")
        if config is None:
            error = f'error loading NodeupConfig "{self._config_base}/{boot.config_path}": file does not exist'
            return _nodeup_fails(f"{boot.config_path} is not in the state store", error)
        if not boot.fits(config):
            error = f'nodeup config hash mismatch (was "{hash_of(config)}", expected "{boot.config_hash}")'
            return _nodeup_fails("NodeupConfigHash does not fit the stored config", error)
        keyset = self._read(f"{self._config_base}/{KEYSET}")
        if keyset is None:
            return _nodeup_fails(f"{KEYSET} is not in the state store", 'keyset "kubernetes-ca" not found')
        member.trust = read_trust(keyset, parse(config), member.boot.authorities)
        signers = {server.keypair_id for server in self._servers.values()}
        if signers and not member.boot.serves_api and member.trust.keypair_id not in signers:
            error = f"request's keypair ID \"{member.trust.keypair_id}\" for kubernetes-ca didn't match server's"
            return _nodeup_fails("no kops-controller signs with the keypair that its config names", error)
        member.config = parse(config)
        if boot.role == "ControlPlane" and not member.runs_etcd:
            member.runs_etcd = True
            self._etcd.start(self._stored_pods(member.config.get("etcdManifests", ())), self._etcd_peers())
        if not self._etcd.complaint:
            return None
        if member.runs_etcd:
            return _Obstacle("etcd has no quorum", self._etcd.complaint, "etcd-manager")
        return _nodeup_fails("etcd has no quorum", "failed to get node config from server: connection refused")

    def _etcd_peers(self) -> int:
        return sum(member.runs_etcd for member in self.members.values())

    def _stored_pods(self, urls: Iterable[str | None]) -> list[Json]:
        return [parse(manifest) for url in urls if url and (manifest := self._read(url))]

    def _join(self, member: Member) -> None:
        if member.state not in ("booting", "refused") or self.members.get(member.machine.node_name) is not member:
            return
        text = self._read(f"{self._config_base}/{member.boot.config_path}")
        if obstacle := self._obstacle(member, text):
            consoles.write(member.machine.id, obstacle.program, obstacle.complaint)
            if member.state == "booting":
                self._record("refused", member, reason=obstacle.reason)
            member.state = "refused"
            return
        version = self._register(member)
        if member.boot.serves_api and member.trust:
            self._servers[member.machine.id] = member.trust
            self._servers_changed()
            for each in self.members.values():
                each.is_early = False
        member.state, member.is_early = "joined", not self._servers
        consoles.write(member.machine.id, "nodeup", "success")
        self._record("joined", member, version=version)
        self._agenda.add(self._follow_channel)

    def _register(self, member: Member) -> str:
        """Returns the kubelet's version."""
        config = member.config
        wanted = objects.node(member.machine, config)
        self._api.send("POST", "nodes", wanted)
        node = self._api.send("GET", f"nodes/{member.machine.node_name}")
        member.node_uid = node["metadata"]["uid"]
        stored = self._stored_pods([*config.get("etcdManifests", ()), config.get("channelsManifest")])
        for static in [*stored, *objects.built_in_pods(config)]:
            sick = member.flaw == "unhealthy_etcd" and static["metadata"]["name"].startswith("etcd-manager")
            starts = static["metadata"]["name"] == channels.POD_NAME and self._script.settings.addons
            pod = objects.mirror_pod(static, node, healthy=not (sick or starts))
            member.mirror_pods[pod["metadata"]["name"]] = pod
            self._api.send("POST", _SYSTEM_PODS, pod)
        return str(wanted["status"]["nodeInfo"]["kubeletVersion"])

    def meet_other_data(self) -> None:
        """After a restore. A worker that it does not know stays unknown, as a kubelet registers only when it starts."""
        joined = [member for member in self.members.values() if member.state == "joined"]
        nodes = {node["metadata"]["uid"]: node["metadata"]["name"] for node in self._api.send("GET", "nodes")["items"]}
        for uid in nodes.keys() - {member.node_uid for member in joined}:
            self._forget_node(nodes[uid])
        for member in (each for each in joined if each.node_uid not in nodes):
            member.mirror_pods.clear()
            if member.boot.serves_api or member.is_early:
                self._register(member)
        self.channel = channels.Channel(self._api, self._config_base, self._read)
        self._endpoints.keep_restored()
        self._servers_changed()
        self._agenda.add(self._follow_channel)

    def _follow_channel(self) -> None:
        """The pod that installs the add-ons is ready only while all of them are installed."""
        hosts = [each for each in self.members.values() if each.state == "joined" and each.boot.role == "ControlPlane"]
        if not hosts or self._etcd.complaint:
            return
        is_off = not self._script.settings.addons
        is_installed = is_off or self.channel.install()
        has_pods = is_off or self.channel.has_pods()
        for member in hosts:
            self._set_health(member, channels.POD_NAME, is_installed and has_pods)
        if not (is_installed and has_pods) and not self._awaits_channel:
            self._awaits_channel = True
            self._agenda.add(self._follow_channel_again, _POD_PAUSE if is_installed else _RETRY_PAUSE)

    def _follow_channel_again(self) -> None:
        self._awaits_channel = False
        self._follow_channel()

    def _set_health(self, member: Member, static_pod: str, healthy: bool) -> None:
        name = f"{static_pod}-{member.machine.node_name}"
        if name not in member.mirror_pods:
            return
        annotations = member.mirror_pods[name]["metadata"]["annotations"]
        if healthy == (objects.UNHEALTHY in annotations):
            change = {objects.UNHEALTHY: None if healthy else "true"}
            self._api.send("PATCH", f"{_SYSTEM_PODS}/{name}", {"metadata": {"annotations": change}})
            member.mirror_pods[name]["metadata"]["annotations"] = merged(annotations, change)

    def _servers_changed(self) -> None:
        servers = list(self._servers.values())
        if servers:
            self._serve_as(servers)
        if not self._etcd.complaint:
            self._publish_endpoints()
        for member in self.members.values():
            if member.state == "refused":
                self._agenda.add(partial(self._join, member))
            elif member.state == "joined" and member.trust and not all(map(member.trust.talks_to, servers)):
                self._record("locked_out", member)

    def _publish_endpoints(self) -> None:
        machines = (member.machine for member in self.members.values())
        self._endpoints.publish(machine.private_address for machine in machines if machine.id in self._servers)

    def _leave(self, member: Member) -> None:
        """Does at once what the cloud controller and the pod garbage collector would do within a minute."""
        name = member.machine.node_name
        if member.state == "joined":
            # The watch may not have told of a cordon yet.
            if not self._etcd.complaint and "spec" in (node := self._api.send("GET", f"nodes/{name}")):
                self._note_cordon(member, node)
            self._record("left", member)
        member.state = "left"
        if self._servers.pop(member.machine.id, None):
            self._servers_changed()
        if not self._etcd.complaint:
            self._forget_node(name)

    def _forget_node(self, name: str) -> None:
        self._api.send("DELETE", f"nodes/{name}")
        for pod in self._api.send("GET", f"pods?fieldSelector=spec.nodeName%3D{name}")["items"]:
            self._remove(pod)

    def _remove(self, pod: Json) -> None:
        options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
        self._api.send("DELETE", _path(pod), options)

    def _node_changed(self, change: str, node: Json) -> None:
        member = self.members.get(node["metadata"]["name"])
        if member and member.node_uid == node["metadata"]["uid"]:  # and not a late word of its predecessor
            self._note_cordon(member, node)
            if change == "DELETED":  # they would be collected as garbage, again and again
                member.mirror_pods.clear()

    def _note_cordon(self, member: Member, node: Json) -> None:
        cordoned = bool(node["spec"].get("unschedulable"))
        if member.cordoned != cordoned:
            member.cordoned = cordoned
            self._record("cordoned" if cordoned else "uncordoned", member)

    def _pod_changed(self, change: str, pod: Json) -> None:
        metadata, node_name = pod["metadata"], pod["spec"].get("nodeName")
        member = self.members.get(node_name)
        if change == "DELETED":
            self._stopping_pods.discard(metadata["uid"])
            if member and member.state == "joined" and metadata["name"] in member.mirror_pods:
                self._api.send("POST", _SYSTEM_PODS, member.mirror_pods[metadata["name"]])
        elif not member:
            if node_name:  # bound just as its node left
                self._remove(pod)
        elif "deletionTimestamp" in metadata:
            self._stop_pod(member, pod)
        elif pod["status"]["phase"] in ("Pending", "Running"):
            self._run_pod(member, pod)

    def _run_pod(self, member: Member, pod: Json) -> None:
        if objects.reported_state(pod) != objects.wanted_state(pod):
            if member.runs_etcd and deletes_leases(pod):
                self._endpoints.drop_restored()
                self._publish_endpoints()
            status = objects.pod_status(pod, member.machine.private_address, str(next(self._pod_addresses)))
            # With the version, a patch meant for an older state or an earlier pod of this name does nothing.
            metadata = {"resourceVersion": pod["metadata"]["resourceVersion"]}
            self._api.send("PATCH", f"{_path(pod)}/status", {"metadata": metadata, "status": status})

    def _stop_pod(self, member: Member, pod: Json) -> None:
        metadata = pod["metadata"]
        if metadata["uid"] not in self._stopping_pods:
            self._stopping_pods.add(metadata["uid"])
            self._record("pod_stopping", member, pod=f"{metadata['namespace']}/{metadata['name']}")
            delay = min(self._script.settings.pod_stop_time, metadata.get("deletionGracePeriodSeconds", 0))
            self._agenda.add(partial(self._remove, pod), delay)
