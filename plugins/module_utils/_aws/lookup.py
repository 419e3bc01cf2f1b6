"""AWS's answers to what defaults and completion ask."""

from __future__ import annotations

import re

from .._common.concurrency import Memo
from .._common.data import dig
from .._model.aws_names import shared_profile_names
from .._spec.cluster import Cluster, Group
from .._spec.lookup import MachineType
from .account import Account
from .machines import Machines
from .model.facts import named_types
from .network_lookup import NetworkLookup


class AwsLookup(NetworkLookup):
    def __init__(self, account: Account) -> None:
        super().__init__(account.session, account.region)
        self._account = account
        self.machines = Machines(account)
        self.profile_roles = Memo(self._roles_in)
        self._bucket_addresses = Memo(self._locate_bucket)

    def prefetch(self, cluster: Cluster) -> None:
        self.prefetch_network(cluster)
        self.prefetch_machines(cluster)
        for profile in shared_profile_names(cluster):
            self.profile_roles.start(profile)
        store = cluster.get("serviceAccountIssuerDiscovery.discoveryStore", "")
        if store.startswith("s3://") and not cluster.get("kubeAPIServer.serviceAccountIssuer"):
            self._bucket_addresses.start(store.split("/")[2])

    def prefetch_machines(self, cluster: Cluster) -> None:
        self.machines.prefetch(
            (group.spec["image"] for group in cluster.groups if group.get("image")),
            (name for group in cluster.groups for name in named_types(group)),
        )

    def machine_type(self, name: str) -> MachineType | None:
        return self.machines.instance_type(name)

    def default_machine_type(self, cluster: Cluster, group: Group) -> str | None:
        return self.machines.default_type(cluster, group)

    def _roles_in(self, profile: str) -> list[str]:
        """None are in a missing profile, which the plan then refuses."""
        reply = self._account.api("iam").optional("get_instance_profile", ["NoSuchEntity"], InstanceProfileName=profile)
        return [role["RoleName"] for role in dig(reply, "InstanceProfile.Roles", ())]

    def bucket_url(self, location: str) -> str | None:
        if not location.startswith("s3://"):
            return None
        bucket, _slash, key = location.removeprefix("s3://").partition("/")
        return f"{self._bucket_addresses(bucket)}/{key}".rstrip("/")

    def _locate_bucket(self, bucket: str) -> str:
        session = self._account.session
        if session.options.s3_endpoint:  # kOps then takes the region on trust, and still builds an address at AWS
            region = session.options.s3_region or "us-east-1"
        else:
            constraint = self._account.api("s3").call("get_bucket_location", Bucket=bucket).get("LocationConstraint")
            region = "eu-west-1" if constraint == "EU" else constraint or "us-east-1"
        host = f"s3.{region}.amazonaws.com" + (".cn" if region.startswith("cn-") else "")
        # S3's certificate covers only bucket names that make a single DNS label.
        return f"https://{bucket}.{host}" if re.fullmatch(r"[a-z0-9-]+", bucket) else f"https://{host}/{bucket}"
