"""The sandbox's Google Cloud, as a client sees it."""

import uuid

import google.auth
import pytest
import requests
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sandbox import control
from google.auth import impersonated_credentials
from google.auth.transport.requests import AuthorizedSession
from support.sandbox import BUCKET, eventually

PROJECT = "sandbox-project"
COMPUTE = f"https://compute.googleapis.com/compute/v1/projects/{PROJECT}/"
STORAGE = f"https://storage.googleapis.com/storage/v1/b/{BUCKET}"
ACCOUNTS = f"https://iam.googleapis.com/v1/projects/{PROJECT}/serviceAccounts"
POLICY = f"https://cloudresourcemanager.googleapis.com/v1/projects/{PROJECT}"
ZONES = f"https://dns.googleapis.com/dns/v1/projects/{PROJECT}/managedZones"
SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
NETWORK, SUBNET = "global/networks/net", "regions/us-central1/subnetworks/sub"
DISKS, MANAGER = "zones/us-central1-a/disks", "zones/us-central1-a/instanceGroupManagers/group"


class Client(AuthorizedSession):
    def write(self, method, path, body=None, **query):
        """The operation once it has ended."""
        reply = self.request(method, COMPUTE + path, json=body, params=query)
        assert reply.ok, reply.text
        return self.post(f"{reply.json()['selfLink']}/wait").json()

    def add(self, path, **body):
        collection, _slash, name = path.rpartition("/")
        return self.write("POST", collection, {"name": name, **body})

    def read(self, path, **query):
        return self.get(COMPUTE + path, params=query).json()

    def names(self, path, **query):
        return [item["name"] for item in self.read(path, **query).get("items", ())]

    def members(self):
        return self.post(f"{COMPUTE}{MANAGER}/listManagedInstances").json().get("managedInstances", [])

    def upload(self, name, data, **query):
        address = STORAGE.replace("/storage/", "/upload/storage/") + "/o"
        return self.post(address, data=data, params={"uploadType": "media", "name": name, **query})

    def add_network(self):
        self.add(NETWORK, autoCreateSubnetworks=False)
        self.add(SUBNET, network=NETWORK, ipCidrRange="10.0.0.0/24")

    def add_template(self, name):
        disk = {"boot": True, "autoDelete": True, "initializeParams": {"sourceImage": "projects/a/global/images/b"}}
        properties = {"machineType": "e2-medium", "disks": [disk], "networkInterfaces": [{"subnetwork": SUBNET}]}
        self.add(f"global/instanceTemplates/{name}", properties=properties)
        return f"global/instanceTemplates/{name}"


@pytest.fixture
def client(sandbox):
    with Client(google.auth.default(SCOPES)[0]) as session:
        yield session


def reason(reply):
    return reply.status_code, reply.json()["error"]["errors"][0]["reason"]


@pytest.mark.parametrize(
    ("method", "path", "body", "words"),
    [
        ("POST", DISKS, {"name": "Capital"}, "match of regex"),
        ("POST", DISKS, {"sizeGb": 1}, "Required field 'resource.name'"),
        ("POST", DISKS, {"name": "a", "size": 1}, 'Unknown name "size"'),
        ("POST", DISKS, {"name": "a", "labels": ["a"]}, "type object"),
        ("POST", DISKS, {"name": "a", "labels": {"a": "b.c"}}, "Labels are"),
        ("POST", DISKS, {"name": "a", "accessMode": "ANY"}, "Must be one of"),
        ("POST", DISKS, {"name": "a", "type": "pd-ssd"}, "malformed"),
        ("POST", f"{MANAGER}/resize", None, "Required field 'size'"),
        ("GET", f"{DISKS}?pageSize=1", None, 'Unknown name "pageSize"'),
        ("GET", f"{DISKS}?filter=name is a", None, "filter"),
        ("GET", "zones/nowhere/disks", None, "Unknown zone"),
        ("PUT", f"{DISKS}/a", {}, "has no method"),
    ],
)
def test_a_request_must_fit_the_api(client, method, path, body, words):
    reply = client.request(method, COMPUTE + path, json=body)
    assert reply.status_code == 400
    assert words in reply.json()["error"]["message"]


def test_defaults_and_full_links_are_filled_in(client):
    client.add_network()
    client.add("global/firewalls/wall", network=NETWORK, allowed=[{"IPProtocol": "tcp"}], targetTags=[])
    wall = client.read("global/firewalls/wall")
    assert (wall["priority"], wall["direction"], wall["sourceRanges"]) == (1000, "INGRESS", ["0.0.0.0/0"])
    assert wall["network"] == f"https://www.googleapis.com/compute/v1/projects/{PROJECT}/{NETWORK}"
    assert "targetTags" not in wall


def test_a_resource_cannot_be_used_until_its_operation_ends(client):
    control("faults", lag=60)
    operation = client.post(f"{COMPUTE}global/networks", json={"name": "net"}).json()
    assert client.post(f"{operation['selfLink']}/wait").json()["status"] == "RUNNING"
    early = client.post(f"{COMPUTE}regions/us-central1/routers", json={"name": "a", "network": NETWORK})
    assert reason(early) == (400, "resourceNotReady")


def test_references_must_exist_and_hold_what_they_name(client):
    router = {"name": "a", "network": NETWORK}
    assert reason(client.post(f"{COMPUTE}regions/us-central1/routers", json=router)) == (404, "notFound")
    client.add_network()
    assert client.write("DELETE", NETWORK)["error"]["errors"][0]["code"] == "RESOURCE_IN_USE_BY_ANOTHER_RESOURCE"
    assert client.add(f"{SUBNET}2", network=NETWORK, ipCidrRange="10.0.0.0/16")["httpErrorStatusCode"] == 400
    client.write("DELETE", SUBNET)
    client.write("DELETE", NETWORK)
    assert client.names("global/networks") == client.names("global/routes") == []


def test_fingerprints_and_request_ids(client):
    key = str(uuid.uuid4())
    first, second = (client.write("POST", DISKS, {"name": "a"}, requestId=key) for _attempt in range(2))
    assert first["name"] == second["name"]
    assert reason(client.post(COMPUTE + DISKS, json={"name": "a"})) == (409, "alreadyExists")
    change = {"labels": {"a": "b"}, "labelFingerprint": client.read(f"{DISKS}/a")["labelFingerprint"]}
    client.write("POST", f"{DISKS}/a/setLabels", change)
    assert reason(client.post(f"{COMPUTE}{DISKS}/a/setLabels", json=change)) == (412, "conditionNotMet")


def test_filters_and_pages(client):
    for name, team in (("a-etcd", "x"), ("b-etcd", "y"), ("c", "x")):
        client.add(f"{DISKS}/{name}", labels={"team": team})
    assert client.names(DISKS, filter='name eq ".*-etcd"') == ["a-etcd", "b-etcd"]
    assert client.names(DISKS, filter="name eq etcd") == []
    assert client.names(DISKS, filter='(labels.team = "x") (name != c)') == ["a-etcd"]
    assert client.names(DISKS, filter="(name = c) OR (labels.team = y)") == ["b-etcd", "c"]
    control("faults", one_item_pages=True)
    token = client.read("aggregated/disks")["nextPageToken"]
    page = client.read("aggregated/disks", pageToken=token, fields="items/*/disks(name)")
    assert page["items"]["zones/us-central1-a"] == {"disks": [{"name": "b-etcd"}]}


def test_a_manager_makes_recreates_deletes_and_abandons_instances(client):
    client.add_network()
    client.add(MANAGER, targetSize=3, instanceTemplate=client.add_template("old"))
    first, second, third = client.members()
    in_use = (400, "resourceInUseByAnotherResource")
    assert reason(client.delete(f"{COMPUTE}global/instanceTemplates/old")) == in_use
    client.write("POST", f"{MANAGER}/setInstanceTemplate", {"instanceTemplate": client.add_template("new")})
    for verb, member in (("recreate", first), ("delete", second), ("abandon", third)):
        client.write("POST", f"{MANAGER}/{verb}Instances", {"instances": [member["instance"]]})
    (left,) = client.members()
    assert (left["name"], left["version"]["instanceTemplate"][-4:]) == (first["name"], "/new")
    assert left["id"] != first["id"]
    assert client.read(MANAGER)["targetSize"] == 1
    client.write("DELETE", MANAGER)
    assert client.names("zones/us-central1-a/instances") == client.names(DISKS) == [third["name"]]
    assert reason(client.delete(COMPUTE + SUBNET)) == in_use


def test_objects_have_generations_and_preconditions(client):
    generation = client.upload("a/b", b"1", ifGenerationMatch=0).json()["generation"]
    assert reason(client.upload("a/b", b"2", ifGenerationMatch=0)) == (412, "conditionNotMet")
    assert client.upload("a/b", b"\r\n3", ifGenerationMatch=generation).ok
    assert client.delete(f"{STORAGE}/o/a%2Fb", params={"ifGenerationMatch": generation}).status_code == 412
    assert client.get(f"{STORAGE}/o/a%2Fb?alt=media").content == b"\r\n3"
    assert client.get(f"{STORAGE}/o?delimiter=/").json() == {"kind": "storage#objects", "prefixes": ["a/"]}
    assert reason(client.delete(STORAGE)) == (409, "conflict")


def test_strangers_read_only_what_is_public(client):
    client.upload("private", b"1")
    client.upload("public", b"2", predefinedAcl="publicRead")
    assert requests.get(f"https://storage.googleapis.com/{BUCKET}/private", timeout=30).status_code == 401
    assert requests.get(f"https://storage.googleapis.com/{BUCKET}/public", timeout=30).content == b"2"
    client.patch(STORAGE, json={"iamConfiguration": {"uniformBucketLevelAccess": {"enabled": True}}})
    assert client.upload("public", b"2", predefinedAcl="publicRead").status_code == 400


def grant(client, email, policy):
    bindings = [{"role": "roles/viewer", "members": [f"serviceAccount:{email}"]}]
    return client.post(f"{POLICY}:setIamPolicy", json={"policy": policy | {"bindings": bindings}})


def test_a_new_account_is_usable_only_later(client):
    control("faults", lag=60)
    email = client.post(ACCOUNTS, json={"accountId": "worker"}).json()["email"]
    assert "does not exist" in grant(client, email, {}).json()["error"]["message"]


def test_policies_have_etags_and_keep_deleted_accounts(client):
    email = client.post(ACCOUNTS, json={"accountId": "worker"}).json()["email"]
    policy = client.post(f"{POLICY}:getIamPolicy").json()
    eventually(lambda: grant(client, email, policy).ok)
    assert grant(client, email, policy).json()["error"]["status"] == "ABORTED"
    with Client(impersonated_credentials.Credentials(client.credentials, email, SCOPES)) as other:
        assert other.delete(f"{ACCOUNTS}/{email}").ok
    (binding,) = client.post(f"{POLICY}:getIamPolicy").json()["bindings"]
    assert binding["members"][0].startswith(f"deleted:serviceAccount:{email}?uid=")


def test_a_dns_change_must_name_the_record_as_it_is(client):
    client.post(ZONES, json={"name": "zone", "dnsName": "example.com.", "description": ""})
    record = {"name": "api.example.com.", "type": "A", "ttl": 60, "rrdatas": ["192.0.2.1"]}
    changes = f"{ZONES}/zone/changes"
    assert client.post(changes, json={"additions": [record]}).json()["status"] == "pending"
    assert client.post(changes, json={"additions": [record]}).status_code == 409
    assert client.post(changes, json={"deletions": [record | {"ttl": 1}]}).status_code == 412
    assert client.post(changes, json={"deletions": [record]}).ok
    assert [each["type"] for each in client.get(f"{ZONES}/zone/rrsets").json()["rrsets"]] == ["NS", "SOA"]


def test_faults_are_worded_as_google_words_them(client):
    control("faults", throttle=1, only="^(compute|storage)")
    assert reason(client.get(COMPUTE + DISKS)) == (403, "rateLimitExceeded")
    assert reason(client.get(STORAGE)) == (429, "rateLimitExceeded")
    control("faults", lost_reply=1)
    with pytest.raises(requests.ConnectionError):
        client.upload("a", b"1")
    control("faults", expire_at_call=1)
    control("calls", clear=True)
    assert client.get(f"{STORAGE}/o/a").ok
    assert [call["status"] for call in control("calls")] == [401, 200, 200]


def test_an_accepted_operation_can_fail(client):
    control("faults", late_failure=1)
    assert client.add(f"{DISKS}/a")["error"]["errors"][0]["code"] == "INTERNAL_ERROR"
    assert client.names(DISKS) == []


def test_under_lag_instances_are_only_flagged_at_first(client):
    client.add_network()
    client.add(MANAGER, targetSize=2, instanceTemplate=client.add_template("template"))
    first, second = client.members()
    for lag, verb, member in ((60, "delete", first), (0.1, "recreate", second)):
        control("faults", lag=lag)
        client.write("POST", f"{MANAGER}/{verb}Instances", {"instances": [member["instance"]]})
    eventually(lambda: client.members()[1]["id"] != second["id"])
    assert [member["currentAction"] for member in client.members()] == ["DELETING", "NONE"]
    assert client.read(MANAGER)["targetSize"] == 1
