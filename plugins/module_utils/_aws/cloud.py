"""AWS, as the operations see it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .._common.concurrency import Memo
from .._common.errors import Problem, refuse
from .._common.shared_lists import SharedLists
from .._model.aws_names import shared_profile_names
from .._model.cloud import Addresses, Cloud, Teardown
from .._model.context import Context
from .._model.fleet import Fleet
from .._model.inspector import Inspector
from .._model.traces import Traces
from .._plan.observe import Observation
from .._plan.resource import Kind, Resource
from .._sessions.aws import AwsSession
from .._spec.cluster import Cluster
from .account import Account
from .lookup import AwsLookup
from .model.compute import compute_resources
from .model.connectivity import connectivity_resources
from .model.facts import Facts, image_problems, named_types
from .model.load_balancers import addresses
from .resources.compute import compute_kinds
from .resources.connectivity import connectivity_kinds
from .traces import TRACED_KINDS, aws_traces


def _regions(cluster: Cluster) -> list[str]:
    return sorted({subnet["zone"][:-1] for subnet in cluster.subnets if subnet.get("zone")})


def region_of(cluster: Cluster, session: AwsSession) -> str:
    return next(iter(_regions(cluster)), session.default_region or "us-east-1")


class AwsCloud(Cloud):
    lookup: AwsLookup
    traced_kinds = TRACED_KINDS

    def __init__(self, session: AwsSession, cluster: Cluster, shared_lists: SharedLists | None = None) -> None:
        self.account = Account(session, region_of(cluster, session), cluster, shared_lists=shared_lists)
        self.lookup = AwsLookup(self.account)
        self._misplaced: Memo[None, list[Problem]] = Memo(lambda _key: list(self._location_problems()))

    def kinds(self, teardown: Teardown | None = None, earlier: Callable[[], Sequence[Cluster]] = tuple) -> list[Kind]:
        account = replace(self.account, teardown=teardown, earlier=earlier)
        return [*connectivity_kinds(account), *compute_kinds(account)]

    def prefetch(self) -> None:
        self.lookup.prefetch(self.account.cluster)
        self.account.session.caller.start(self.account.region)
        self._misplaced.start(None)

    def _location_problems(self) -> Iterator[Problem]:
        session, region = self.account.session, self.account.region
        if len(regions := _regions(self.account.cluster)) != 1:
            cause = f"the zones lie in {' and '.join(regions)}" if regions else "no subnet has a zone"
            yield Problem("spec.subnets", f"{cause}; give each subnet a zone of the same region")
            return
        if session.options.skip_region_check:
            return
        # A misspelt region has no endpoint to ask, so the one that the credentials are set up for answers.
        if session.default_region not in (None, region):
            enabled = session.api("ec2").items("describe_regions", "Regions")
            if region not in {known["RegionName"] for known in enabled}:
                yield Problem("spec.subnets", f"the account has no region {region}; correct the zones, or enable it")
                return
        listed = self.account.api("ec2").items("describe_availability_zones", "AvailabilityZones")
        zones = sorted(zone["ZoneName"] for zone in listed)
        for index, subnet in enumerate(self.account.cluster.subnets):
            if subnet.get("zone", zones[0]) not in zones:
                yield Problem(f"spec.subnets[{index}].zone", f"is no zone of {region}; use one of {', '.join(zones)}")

    def inform(self, context: Context) -> Context:
        self.lookup.prefetch_machines(context.cluster)  # for the images and types that completion chose
        refuse(self._misplaced(None))
        machines, region = self.lookup.machines, self.account.region
        groups = context.cluster.groups
        images = {group.spec["image"] for group in groups}
        types = {name for group in groups for name in named_types(group)}
        facts = Facts(
            {name: image for name in images if (image := machines.image(name))},
            {name: found for name in types if (found := machines.instance_type(name))},
            {name: self.lookup.profile_roles(name) for name in shared_profile_names(context.cluster)},
        )
        refuse(problem for group in groups for problem in image_problems(group, facts, region))
        _arn, partition, _service, _region, account = self.caller().split(":")[:5]
        return replace(context, region=region, account=account, partition=partition, facts=facts)

    def addresses(self, context: Context) -> Addresses:
        return addresses(context)

    def resources(self, context: Context, user_data: Mapping[str, Any]) -> Iterable[Resource]:
        connectivity = list(connectivity_resources(context))
        return [*connectivity, *compute_resources(context, user_data, connectivity)]

    def traces(self, seen: Observation) -> Traces:
        return aws_traces(self.account, seen)

    def whereabouts(self) -> str:
        return f"{self.caller().split(':')[4]}/{self.account.region}"

    def caller(self) -> str:
        return self.account.session.caller(self.account.region)

    def fleet(self) -> Fleet:
        from .fleet import AwsFleet

        return AwsFleet(self.account)

    def inspector(self) -> Inspector:
        from .inspector import AwsInspector

        return AwsInspector(self.account)
