"""A small cluster on GCE, and a test's own view of the sandbox's Google Cloud."""

from ansible_collections.kopsible.kops.plugins.module_utils._gce.compute import Compute
from ansible_collections.kopsible.kops.plugins.module_utils._gce.place import Place
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.google import GoogleOptions, GoogleSession

from . import manifests
from .manifests import NAME
from .sandbox import BUCKET

PROJECT, REGION, ZONE = "sandbox-project", "us-central1", "us-central1-a"
STORE = f"gs://{BUCKET}"
_MACHINE = {"image": "ubuntu-os-cloud/ubuntu-2404-noble-amd64-v20260101", "machineType": "e2-medium", "zones": [ZONE]}
_BY_SCOPE = {
    None: "addresses backendServices firewalls forwardingRules healthChecks httpHealthChecks instanceTemplates "
    "networks routers routes subnetworks targetPools",
    "aggregated": "disks instanceGroupManagers instanceGroups instances",
}
COLLECTIONS = " ".join(_BY_SCOPE.values()).split()
_PROJECT_POLICY = f"https://cloudresourcemanager.googleapis.com/v1/projects/{PROJECT}"
_BUCKET_POLICY = f"https://storage.googleapis.com/storage/v1/b/{BUCKET}/iam"
DNS_ZONES = f"https://dns.googleapis.com/dns/v1/projects/{PROJECT}/managedZones"


def group(name, role="Node", size=1, **spec):
    return manifests.group(name, role, size, **_MACHINE | spec)


def cluster(name=NAME, groups=None, **spec):
    """`groups` replaces the one group of workers, `nodes`. A field that is None is left out."""
    on_gce = {
        "cloudProvider": "gce",
        "project": PROJECT,
        "api": {"loadBalancer": {"type": "Public"}},
        "networkCIDR": None,
        "subnets": [{"name": "a", "type": "Public", "region": REGION, "cidr": "10.0.16.0/20"}],
    }
    document = manifests.cluster(name, **on_gce | spec)[0]
    document["spec"] = {key: value for key, value in document["spec"].items() if value is not None}
    return [document, group("control-a", "Master"), *([group("nodes")] if groups is None else groups)]


class Google:
    def __init__(self):
        self.session = GoogleSession(GoogleOptions())
        self.compute = Compute(self.session, Place(PROJECT, REGION, PROJECT, "default"))
        self.link = self.compute.place.link

    def make(self, collection, name, zone=None, **body):
        link = self.link(collection, name, zone)
        self.compute.write("POST", link.rpartition("/")[0], {"name": name, **body})
        return link

    def make_global(self, collection, name, **body):
        self.compute.write(
            "POST", address := self.compute.place.collection(collection, "global"), {"name": name, **body}
        )
        return f"{address}/{name}"

    def named(self, collection):
        scope = "aggregated" if collection in _BY_SCOPE["aggregated"].split() else None
        return {item["name"]: item for item in self.compute.listed(collection, scope)}

    def grants(self):
        policies = (
            self.session.call("POST", f"{_PROJECT_POLICY}:getIamPolicy", {}),
            self.session.call("GET", _BUCKET_POLICY),
        )
        bindings = [binding for policy in policies for binding in policy.get("bindings", ())]
        return {f"{binding['role']} {member}" for binding in bindings for member in binding["members"]}

    def grant(self, role, member):
        policy = self.session.call("POST", f"{_PROJECT_POLICY}:getIamPolicy", {})
        policy["bindings"] = [*policy.get("bindings", ()), {"role": role, "members": [member]}]
        self.session.call("POST", f"{_PROJECT_POLICY}:setIamPolicy", {"policy": policy})

    def everything(self):
        """One line for each thing in the project."""
        accounts = self.session.items(f"https://iam.googleapis.com/v1/projects/{PROJECT}/serviceAccounts", "accounts")
        zones = self.session.items(DNS_ZONES, "managedZones")
        records = [
            record for zone in zones for record in self.session.items(f"{DNS_ZONES}/{zone['name']}/rrsets", "rrsets")
        ]
        return {
            *(f"{collection} {name}" for collection in COLLECTIONS for name in self.named(collection)),
            *(account["email"] for account in accounts),
            *(f"{record['type']} {record['name']}" for record in records),
            *self.grants(),
        }
