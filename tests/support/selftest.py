"""Running the playbook kopsible.kops.selftest against the sandbox."""

import json

import yaml
from ansible_collections.kopsible.kops.plugins.modules import kops_leftovers_info

from .playbooks import CHECKOUT
from .runs import run_here

SANDBOX = yaml.safe_load((CHECKOUT / "roles/sandbox/vars/main.yml").read_text())
STEPS = ["plan", "create", "health", "rerun", "roll", "delete", "leftovers"]


class Selftest:
    def __init__(self, play, cloud="aws"):
        self.play, self.path = play, play.folder / "report.json"
        self.store = f"{SANDBOX['_sandbox_schemes'][cloud]}://kops-state"
        self.options = SANDBOX["_sandbox_clusters"][cloud] | {"admin_access": ["198.51.100.7/32"]}
        self.whereabouts = self.look("any.k8s.local")["whereabouts"]

    def look(self, name):
        return run_here(kops_leftovers_info, name=name, state_store=self.store, **self.options)

    def flags(self, **variables):
        usual = {
            "kops_connection": {"mock": True, "state_store": self.store},
            "selftest_options": self.options,
            "selftest_report": str(self.path),
            "selftest_confirm": self.whereabouts,
        }
        return ["-e", json.dumps(usual | variables)]

    def start(self, *flags, **variables):
        return self.play.start_playbook("kopsible.kops.selftest", [*self.flags(**variables), *flags])

    @property
    def report(self):
        return json.loads(self.path.read_text())
