"""A running cluster with an object that is worth a restore."""

from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control
from ansible_collections.kopsible.kops.plugins.modules import (
    kops_cluster,
    kops_etcd_restore,
    kops_rolling_update,
    kops_status_info,
)

from .life_cycle import CLOUDS
from .manifests import NAME
from .rolls import access
from .runs import run_here

_NOTES = "/api/v1/namespaces/default/configmaps"


class Patient:
    def __init__(self, cloud="aws", **spec):
        self.store, self.manifest = CLOUDS[cloud].store, CLOUDS[cloud].manifest(**spec)
        self.succeed(kops_cluster, definition=self.manifest)
        self.await_health()

    def run(self, module, **options):
        return run_here(module, **{"name": NAME, "state_store": self.store} | options)

    def succeed(self, module, **options):
        result = self.run(module, **options)
        assert not result.get("failed"), result["msg"]
        return result

    def refusal(self, module=kops_etcd_restore, **options):
        control("calls", clear=True)
        result = self.run(module, **options)
        assert result.get("failed")
        assert not [call for call in control("calls") if call["write"]]
        return result["msg"]

    def await_health(self):
        return self.succeed(kops_status_info, wait=True, wait_timeout=90)

    def restore(self, **options):
        """What the role does."""
        result = self.succeed(kops_etcd_restore, health_timeout=90, **options)
        if result["workers"]:
            self.succeed(kops_rolling_update, roles=["Node"], health_timeout=90, settle_timeout=0)
        self.await_health()
        return result

    @property
    def access(self):
        return access(state_store=self.store)

    def note(self, name):
        note = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"note": "yes"}}}
        self.access.client.apply(f"{_NOTES}/{name}", note | {"data": {"text": name}})

    def drop(self, name):
        self.access.client.delete(f"{_NOTES}/{name}")

    def notes(self):
        return {note["data"]["text"] for note in self.access.client.items(_NOTES, labels="note")}

    def back_up(self):
        return control("backup_etcd", cluster=NAME)["main"]

    def lose(self, **which):
        assert control("lose_etcd_volumes", cluster=NAME, **which)

    def commands(self):
        return [path for path in self.access.folder.paths() if path.endswith("_command.json")]

    def instances(self):
        return {each.id for group in self.access.fleet.groups().values() for each in group.instances}

    def has_only_live_endpoints(self):
        found = self.access
        (subset,) = found.client.get("/api/v1/namespaces/default/endpoints/kubernetes")["subsets"]
        groups = (group for name, group in found.fleet.groups().items() if name.startswith("control"))
        return {each["ip"] for each in subset["addresses"]} == {
            each.private_ip for group in groups for each in group.instances
        }


def restored_etcds():
    return sorted(event["etcd"] for event in control("events", cluster=NAME) if event["event"] == "etcd_restored")
