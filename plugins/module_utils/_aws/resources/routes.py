"""Route tables, their routes, and the subnets that use them."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from ..._common.concurrency import wait_until
from ..._common.data import Json, dig
from ..._common.errors import CloudError
from ..._common.retries import persevere
from ..._plan.resource import Found, Resource, Scope
from ..account import AwsKind
from ..lag import SHOWS_WITHIN, write_once
from ..model.routing import ROLE_TAG, canonical, route_table_name
from ..tags import filter_by, is_owned, tags_of
from .occupants import delete_when_vacant
from .tagged import GONE, NOT_YET, Ec2Kind

# By the prefix of the target's ID. A route to an instance also names its interface, so the order counts.
_TARGET_KEYS = {
    "eigw": "EgressOnlyInternetGatewayId",
    "igw": "GatewayId",
    "nat": "NatGatewayId",
    "tgw": "TransitGatewayId",
    "pcx": "VpcPeeringConnectionId",
    "i": "InstanceId",
    "eni": "NetworkInterfaceId",
}
# These pass too when a route is written or deleted (terraform-provider-aws, vpc_route.go).
_UNSETTLED = ("InvalidParameterException", "InvalidTransitGatewayID.NotFound")


def _routes(table: Json) -> dict[str, str | None]:
    """The target of each range. What AWS itself adds or propagates is left out."""
    routes = {}
    for route in table.get("Routes", ()):
        destination = route.get("DestinationCidrBlock") or route.get("DestinationIpv6CidrBlock")
        if destination and route.get("Origin") == "CreateRoute":
            routes[canonical(destination)] = next(filter(None, map(route.get, _TARGET_KEYS.values())), None)
    return routes


def _associations(table: Json) -> dict[str, str]:
    """The ID of each subnet's association."""
    return {
        link["SubnetId"]: link["RouteTableAssociationId"]
        for link in table.get("Associations", ())
        if link.get("SubnetId") and dig(link, "AssociationState.State") not in ("disassociated", "disassociating")
    }


def _destination(cidr: str) -> Json:
    return {"DestinationIpv6CidrBlock" if ":" in cidr else "DestinationCidrBlock": cidr}


class RouteTables(Ec2Kind):
    name, tag_type = "route-table", "route-table"
    describe, listing = "describe_route_tables", "RouteTables"
    uses = ("vpc",)
    immutable = ("vpc",)

    def observe(self, scope: Scope) -> Iterator[Found]:
        for item in self.tagged():
            identity, tags, subnets = item["RouteTableId"], tags_of(item), _associations(item)
            if ROLE_TAG in tags and is_owned(tags, self.cluster.name):
                name = route_table_name(self.cluster, tags[ROLE_TAG])
            elif self.owns(tags):
                name = tags.get("Name") or identity
            else:
                continue
            leaving = {subnet.outputs["id"] for subnet in scope.found("subnet") if subnet.owned and not subnet.keep}
            others = sorted(subnets.keys() - leaving)
            yield Found(
                name,
                {"vpc": item["VpcId"], "tags": tags},
                {"id": identity, "routes": _routes(item), "subnets": subnets, "others": others},
                # The main table goes with its VPC, and no sooner.
                owned=not any(link.get("Main") for link in item.get("Associations", ())),
                keep=f"it serves {', '.join(others)}" if others and not self.account.teardown else None,
            )

    def create(self, resource: Resource) -> Json:
        reply = self.api.call(
            "create_route_table",
            retry_on=NOT_YET,
            VpcId=resource.fields["vpc"],
            TagSpecifications=self.tagging(resource),
        )
        return {"id": reply["RouteTable"]["RouteTableId"]}

    def delete(self, found: Found) -> None:
        others = [f"subnet {subnet}" for subnet in found.outputs["others"]]
        delete_when_vacant(self.account, "delete_route_table", None, lambda: others, RouteTableId=found.outputs["id"])


class Routes(AwsKind):
    """Controllers and people add routes too, so only one that an earlier spec asked for is ever removed."""

    name = "route"
    routes_traffic = True
    uses = ("route-table", "nat-gateway", "internet-gateway", "egress-only-gateway")

    def observe(self, scope: Scope) -> Iterator[Found]:
        if self.account.teardown:
            return
        cluster = self.account.cluster
        asked_for = {
            (route_table_name(cluster, f"private-{subnet.get('zone')}"), canonical(route["cidr"]))
            for earlier in self.account.earlier()
            for subnet in earlier.subnets
            for route in subnet.get("additionalRoutes", ())
        }
        for table in scope.found("route-table"):
            for destination, target in table.outputs["routes"].items():
                outputs = {"route_table": table.outputs["id"], "destination": destination}
                owned = (table.name, destination) in asked_for
                yield Found(f"{table.name} {destination}", {"target": target}, outputs, owned=owned)

    def _request(self, resource: Resource) -> Json:
        target, settings = resource.fields["target"], resource.settings
        return {
            "RouteTableId": settings["route_table"],
            **_destination(settings["destination"]),
            _TARGET_KEYS[target.split("-")[0]]: target,
        }

    def create(self, resource: Resource) -> Json:
        request = self._request(resource)
        if self._when_attached("create_route", ["RouteAlreadyExists"], request) is None:
            self._when_attached("replace_route", [], request)
        return {}

    def _when_attached(self, operation: str, harmless: Collection[str], request: Json) -> Json | None:
        """Until a gateway's attachment shows, EC2 says that it and the table belong to different networks."""
        return persevere(
            lambda: self.api.optional(operation, harmless, retry_on=NOT_YET.union(_UNSETTLED), **request),
            lambda error: "belong to different networks" in str(error),
        )

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        self._when_attached("replace_route", [], self._request(resource))

    def delete(self, found: Found) -> None:
        table, destination = found.outputs["route_table"], _destination(found.outputs["destination"])
        absent = GONE | {"InvalidRoute.NotFound"}
        self.api.optional("delete_route", absent, retry_on=_UNSETTLED, RouteTableId=table, **destination)


class RouteTableAssociations(AwsKind):
    """Named after the subnet. Deleting a subnet ends its association."""

    name = "route-table-association"
    routes_traffic = True
    uses = ("route-table", "subnet")

    def observe(self, scope: Scope) -> Iterator[Found]:
        if self.account.teardown:
            return
        subnets = {subnet.outputs["id"]: subnet for subnet in scope.found("subnet") if subnet.owned and not subnet.keep}
        for table in scope.found("route-table"):
            for subnet, association in table.outputs["subnets"].items():
                if subnet in subnets:
                    yield Found(subnets[subnet].name, {"route_table": table.outputs["id"]}, {"id": association})

    def create(self, resource: Resource) -> Json:
        subnet, table = resource.settings["subnet"], resource.fields["route_table"]
        taken = ["Resource.AlreadyAssociated"]
        if not self.api.optional("associate_route_table", taken, retry_on=NOT_YET, RouteTableId=table, SubnetId=subnet):
            current = wait_until(lambda: self._tables_of(subnet), f"the route table of {subnet} to show", SHOWS_WITHIN)
            if table not in current:
                self._move(subnet, next(iter(current.values())), table)
        return {}

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        try:
            self._move(resource.settings["subnet"], found.outputs["id"], resource.fields["route_table"])
        except CloudError as error:
            # One that has ended meanwhile is made anew (terraform-provider-aws, vpc_route_table_association.go).
            if error.code != "InvalidAssociationID.NotFound":
                raise
            self.create(resource)

    def _tables_of(self, subnet: str) -> dict[str, str]:
        """The ID of the association with its one table, if it has any."""
        tables = self.api.items(
            "describe_route_tables", "RouteTables", Filters=[filter_by("association.subnet-id", subnet)]
        )
        return {table["RouteTableId"]: link for table in tables if (link := _associations(table).get(subnet))}

    def _move(self, subnet: str, association: str, table: str) -> None:
        """The association gets a new ID."""
        write_once(
            lambda: self.api.call(
                "replace_route_table_association", NOT_YET, AssociationId=association, RouteTableId=table
            ),
            lambda: table in self._tables_of(subnet),
            ["InvalidAssociationID.NotFound"],
        )

    def delete(self, found: Found) -> None:
        self.api.optional("disassociate_route_table", GONE, AssociationId=found.outputs["id"])
