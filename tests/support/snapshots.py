"""All that a cloud and its store hold, as text that is the same for two runs with the same outcome.

A generated value becomes the name of what it stands for. So a reference to the wrong resource, a certificate of a
second CA and a digest of a file that is no longer stored all show as differences.
"""

import base64
import gzip
import hashlib
import json
import re

from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.concurrency import parallel
from ansible_collections.kopsible.kops.plugins.module_utils._openstack import api
from ansible_collections.kopsible.kops.plugins.module_utils._sessions.sessions import Sessions
from ansible_collections.kopsible.kops.plugins.module_utils._store.origins import ORIGINS
from ansible_collections.kopsible.kops.plugins.module_utils._store.stores import Stores
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from . import gce, openstack

# Times, counters and addresses that the cloud chooses.
_VOLATILE = re.compile(
    r".*(Time|Date|Timestamp|Token|_at|[fF]ingerprint)|created|updated|etag|revision_number|mac_address|MacAddress"
    r"|AvailableIpAddressCount|(Private|Public)DnsName|RoleId|InstanceProfileId|oauth2ClientId|uniqueId|links|hostId"
    r"|kopsible_(blueprint|boot)|OS-.*(mac_addr|instance_name)|Device"
)
_GENERATED = re.compile(
    r"\b\d+\.\d+\.\d+\.\d+(?![/\d])|\b[a-z-]+-[0-9a-f]{8,17}\b(?!-)|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|\d{4}-\d\d-\d\dT[\d:]+Z|\b[0-9a-f]{1,4}(:[0-9a-f]{1,4}){2,3}::/\d+"
)
_PEM = re.compile(r"-----BEGIN [A-Z ]+-----([^-]+)-----END [A-Z ]+-----")
# For each listing of EC2: its operation, and the field that identifies an item.
_EC2 = {
    "Addresses": ("describe_addresses", "AllocationId"),
    "DhcpOptions": ("describe_dhcp_options", "DhcpOptionsId"),
    "InternetGateways": ("describe_internet_gateways", "InternetGatewayId"),
    "KeyPairs": ("describe_key_pairs", "KeyPairId"),
    "LaunchTemplates": ("describe_launch_templates", "LaunchTemplateId"),
    "NatGateways": ("describe_nat_gateways", "NatGatewayId"),
    "RouteTables": ("describe_route_tables", "RouteTableId"),
    "SecurityGroupRules": ("describe_security_group_rules", "SecurityGroupRuleId"),
    "SecurityGroups": ("describe_security_groups", "GroupId"),
    "Subnets": ("describe_subnets", "SubnetId"),
    "Volumes": ("describe_volumes", "VolumeId"),
    "Vpcs": ("describe_vpcs", "VpcId"),
}


def _script(encoded):
    data = base64.b64decode(encoded)
    return (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode()


def _pem_digests(text):
    """The same for a key or certificate however it is indented."""
    return _PEM.sub(lambda match: hashlib.sha256("".join(match[1].split()).encode()).hexdigest(), text)


class Snapshots:
    def __init__(self, store):
        self._store, self._sessions = store, Sessions()
        self._files = Stores(self._sessions).of(store)
        self._names = {}

    def things(self):
        """Pairs of a kind and an item."""
        raise NotImplementedError

    def files(self):
        """Without the claims of Swift's dead writers, which expire, and the digests of what earlier instances had."""
        urls = [url for url in self._files.files(self._store) if ".kopsible-claims" not in url and ORIGINS not in url]
        blobs = parallel(self._files.read, urls, workers=4)
        return {url.removeprefix(self._store): blob.data for url, blob in zip(urls, blobs, strict=True)}

    def take(self, files):
        """Sorted lines."""
        # Instances that wait for a roll still name the digests of the last snapshot.
        self._names = {value: f"earlier {name.removeprefix('earlier ')}" for value, name in self._names.items()}
        things = [(f"file {path}", self._content(path, data)) for path, data in files.items()] + list(self.things())
        known = re.compile("|".join(map(re.escape, sorted(self._names, key=len, reverse=True))) or "(?!)")

        def general(value):
            if isinstance(value, dict):
                return {key: general(item) for key, item in value.items() if not _VOLATILE.fullmatch(key)}
            if isinstance(value, list):
                return sorted(map(general, value), key=lambda item: json.dumps(item, sort_keys=True))
            named = known.sub(lambda match: f"<{self._names[match[0]]}>", _pem_digests(str(value)))
            return _GENERATED.sub("*", named)

        return sorted(f"{kind} {json.dumps(general(item), sort_keys=True)}" for kind, item in things)

    def _content(self, path, data):
        self._names[base64.b64encode(hashlib.sha256(data).digest()).decode()] = f"digest of {path}"
        self._names[hashlib.sha256(data.strip()).hexdigest()] = f"hash of {path}"
        if path.endswith("/keyset.yaml"):
            keys = yaml_text.load(data)["spec"]["keys"]
            for key in keys:
                self._names[key["id"]] = f"keypair of {path}"
                certificate = _script(key["publicMaterial"])
                public_key = x509.load_pem_x509_certificate(certificate.encode()).public_key()
                public = public_key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
                self._names |= {_pem_digests(pem).strip(): f"key of {path}" for pem in (certificate, public)}
            return len(keys)
        if "/secrets/" in path or path.endswith(("/lease.json", "/history.json")):
            return "stored"
        return data.decode()


class AwsSnapshots(Snapshots):
    def things(self):
        for part in (self._ec2, self._instances, self._balancers, self._roles, self._events):
            yield from part()

    def _list(self, service, operation, listing, **query):
        return self._sessions.aws.api(service).items(operation, listing, **query)

    def _ec2(self):
        for listing, (operation, id_key) in _EC2.items():
            for item in self._list("ec2", operation, listing):
                tags = {tag["Key"]: tag["Value"] for tag in item.get("Tags", ())}
                if "Name" in tags:
                    self._names[item[id_key]] = tags["Name"]
                if listing == "LaunchTemplates":
                    query = {id_key: item[id_key], "Versions": ["$Latest"]}
                    (latest,) = self._list("ec2", f"{operation[:-1]}_versions", "LaunchTemplateVersions", **query)
                    data = latest["LaunchTemplateData"]
                    item["Latest"] = data | {"UserData": _script(data["UserData"])}
                if item.get("State") != "deleted":
                    yield listing, item

    def _instances(self):
        for group in self._list("autoscaling", "describe_auto_scaling_groups", "AutoScalingGroups"):
            name = {"AutoScalingGroupName": group["AutoScalingGroupName"]}
            hooks = self._list("autoscaling", "describe_lifecycle_hooks", "LifecycleHooks", **name)
            yield "AutoScalingGroups", group | {"Hooks": hooks}
        for reservation in self._list("ec2", "describe_instances", "Reservations"):
            for instance in reservation["Instances"]:
                if instance["State"]["Name"] != "terminated":
                    yield "Instances", {key: instance[key] for key in ("Tags", "SubnetId", "InstanceType")}

    def _balancers(self):
        for group in self._list("elbv2", "describe_target_groups", "TargetGroups"):
            arn = {"TargetGroupArn": group["TargetGroupArn"]}
            self._names[group["TargetGroupArn"]] = group["TargetGroupName"]
            attributes = self._list("elbv2", "describe_target_group_attributes", "Attributes", **arn)
            yield "TargetGroups", group | {"Attributes": attributes}
        for balancer in self._list("elbv2", "describe_load_balancers", "LoadBalancers"):
            arn = {"LoadBalancerArn": balancer["LoadBalancerArn"]}
            self._names |= dict.fromkeys((*arn.values(), balancer["DNSName"]), balancer["LoadBalancerName"])
            attributes = self._list("elbv2", "describe_load_balancer_attributes", "Attributes", **arn)
            yield "LoadBalancers", balancer | {"Attributes": attributes}
            for listener in self._list("elbv2", "describe_listeners", "Listeners", **arn):
                yield "Listeners", listener | {"ListenerArn": None}

    def _roles(self):
        roles = self._list("iam", "get_account_authorization_details", "RoleDetailList", Filter=["Role"])
        yield from (("Roles", role) for role in roles)
        yield from (("Profiles", item) for item in self._list("iam", "list_instance_profiles", "InstanceProfiles"))

    def _events(self):
        for url in self._list("sqs", "list_queues", "QueueUrls"):
            reply = self._sessions.aws.api("sqs").call("get_queue_attributes", QueueUrl=url, AttributeNames=["All"])
            yield "Queues", reply["Attributes"]
        for rule in self._list("events", "list_rules", "Rules"):
            targets = self._list("events", "list_targets_by_rule", "Targets", Rule=rule["Name"])
            yield "Rules", rule | {"Targets": targets}


class GceSnapshots(Snapshots):
    def things(self):
        google = gce.Google()
        yield from (("account or grant", line) for line in google.everything() if "@" in line)
        for collection in gce.COLLECTIONS:
            for name, item in google.named(collection).items():
                if collection in ("instanceTemplates", "instances"):  # their names end in a time or a random word
                    self._names[name] = name.rpartition("-")[0]
                yield collection, item | {"id": None}


class OpenStackSnapshots(Snapshots):
    def things(self):
        project = openstack.Project()
        for collection in openstack.COUNTED:
            for item in project.listed(collection):
                if collection is api.SERVERS:
                    self._names[item["name"]] = item["metadata"]["KopsName"]
                if item.get("id") and item.get("name"):
                    self._names[item["id"]] = collection.many
                yield collection.many, item
