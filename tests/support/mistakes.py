"""A running cluster on any of the sandbox's clouds, and the things that people do to one by mistake."""

import copy

from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._openstack import api
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sessions import Sessions
from ansible_collections.kopsible.kops.plugins.module_utils._store.stores import Stores
from ansible_collections.kopsible.kops.plugins.modules import kops_cluster

from . import gce, openstack
from .life_cycle import CLOUDS
from .manifests import NAME
from .runs import run_here
from .sandbox import eventually

STAGING = "staging.k8s.local"
OTHER_ACCOUNT = {"assume_role": "arn:aws:iam::210987654321:role/deploy"}
MAIN_VOLUME = f"a.etcd-main.{NAME}"


def succeeded(result):
    assert not result.get("failed"), result["msg"]
    return result


def refused_fields(result):
    assert result.get("failed"), "it was not refused"
    return {error["path"] for error in result["errors"]}


def pending_risks(result):
    return {(risk["name"], risk["resource"]) for risk in result["plan"]["risks"] if risk["needs_approval"]}


def risk_names(result):
    return {name for name, _resource in pending_risks(result)}


def check_mode(module, **options):
    operation = module.OPERATION
    defaults = {name: spec.get("default") for name, spec in operation.argument_spec.items()}
    return operation.execute(defaults | {"mock": True} | options, lambda message: None, check_mode=True)


class World:
    def __init__(self, name, sandbox):
        self.name, self.sandbox, self.cloud = name, sandbox, CLOUDS[name]
        self.store = self.cloud.store
        self.home = f"{self.store}/{NAME}"
        self._files = Stores(Sessions()).of(self.store)

    def manifest(self, name=NAME, backups=None, **spec):
        documents = copy.deepcopy(self.cloud.builders.cluster(name, **spec))
        for etcd in documents[0]["spec"]["etcdClusters"] if backups else ():
            etcd["backups"] = {"backupStore": f"{backups}/{etcd['name']}"}
        return documents

    def run(self, module, **options):
        return run_here(module, **{"state_store": self.store} | options)

    def apply(self, manifest=None, **options):
        return self.run(kops_cluster, definition=manifest or self.manifest(), **options)

    def delete(self, name=NAME, **options):
        return self.run(kops_cluster, name=name, state="absent", **options)

    def versions(self, folder=None):
        """Of the files below a folder, but for the lease."""
        listed = self._files.files(folder or self.store).items()
        return {url: entry.version for url, entry in listed if "lease.json" not in url and "-claims" not in url}

    def read(self, url):
        return self._files.read(url).data

    def write(self, url, data):
        self._files.write(url, data)

    def lose(self, prefix):
        """Deletes files of the cluster, and returns a function that restores them."""
        lost = {url: self.read(url) for url in self.versions(self.home) if url.startswith(f"{self.home}/{prefix}")}
        self._files.delete(list(lost))
        return lambda: [self.write(url, data) for url, data in lost.items()]

    def forget(self, *folders):
        if urls := [url for folder in folders for url in self.versions(folder)]:
            self._files.delete(urls)

    def store_unchecked(self, manifest, store=None):
        """As kOps or an earlier release would have stored it."""
        cluster, *others = manifest
        folder = f"{store or self.store}/{cluster['metadata']['name']}"
        metadata = cluster["metadata"] | {"creationTimestamp": "2099-01-01T00:00:00Z"}
        self.write(f"{folder}/config", yaml_text.dump(cluster | {"metadata": metadata}).encode())
        for group in (each for each in others if each["kind"] == "InstanceGroup"):
            self.write(f"{folder}/instancegroup/{group['metadata']['name']}", yaml_text.dump(group).encode())

    def volumes(self):
        """The names of all etcd volumes, by ID."""
        if self.name == "gce":
            return {disk["id"]: name for name, disk in self._disks().items()}
        if self.name == "openstack":
            return {volume["id"]: volume["name"] for volume in openstack.Project().listed(api.VOLUMES)}
        listed = self.sandbox.aws("ec2").describe_volumes()["Volumes"]
        tagged = {each["VolumeId"]: {tag["Key"]: tag["Value"] for tag in each.get("Tags", ())} for each in listed}
        return {key: tags["Name"] for key, tags in tagged.items() if any("/etcd/" in tag for tag in tags)}

    def _disks(self):
        disks = gce.Google().named("disks").items()
        return {name: disk for name, disk in disks if any("-etcd-" in key for key in disk.get("labels", ()))}

    def main_volume(self):
        names = (MAIN_VOLUME, MAIN_VOLUME.replace(".", "-"), "renamed")
        return next((key for key, name in self.volumes().items() if name in names), None)

    def rename_volume(self):
        """On GCE, a disk gets another name by being restored from a snapshot."""
        volume = self.main_volume()
        if self.name == "gce":
            disk = self._disks()[self.volumes()[volume]]
            self.delete_volume()
            gce.Google().make("disks", "renamed", gce.ZONE, **{key: disk[key] for key in ("type", "sizeGb", "labels")})
        elif self.name == "openstack":
            openstack.Project().update(api.VOLUMES, volume, {"name": "renamed"})
        else:
            self.sandbox.aws("ec2").create_tags(Resources=[volume], Tags=[{"Key": "Name", "Value": "renamed"}])

    def delete_volume(self):
        """Where it is attached, the control plane's machine has to go first."""
        volume = self.main_volume()
        if self.name == "gce":
            google = gce.Google()
            for name, manager in google.named("instanceGroupManagers").items():
                if "control" in name:
                    google.compute.write("POST", f"{manager['selfLink']}/resize", size=0)
            google.compute.delete(self._disks()[self.volumes()[volume]]["selfLink"])
        elif self.name == "openstack":
            project = openstack.Project()
            for attachment in project.get(api.VOLUMES, volume)["attachments"]:
                project.delete(api.SERVERS, attachment["server_id"])
            eventually(lambda: project.get(api.VOLUMES, volume)["status"] == "available")
            project.delete(api.VOLUMES, volume)
        else:
            self.sandbox.aws("ec2").delete_volume(VolumeId=volume)
