"""The identity provider through which IAM trusts the cluster's service accounts."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ..._common.concurrency import parallel
from ..._common.data import Json
from ..._plan.resource import Found, Resource, Scope
from ..tags import tags_of, to_list
from .iam_roles import ABSENT, BUSY, IamKind


def _issuer(arn: str) -> str:
    return arn.partition("/")[2]


class OidcProviders(IamKind):
    """Named by the issuer's URL without its scheme."""

    name = "oidc-provider"
    kops_names = ("IAMOIDCProvider",)
    # Until it is gone, the roles that trust it help to find it.
    uses = ("iam-role",)
    entity, parameter = "open_id_connect_provider", "OpenIDConnectProviderArn"

    def observe(self, scope: Scope) -> Iterable[Found]:
        arns = [item["Arn"] for item in self.api.items("list_open_id_connect_providers", "OpenIDConnectProviderList")]
        if arns and not self.account.teardown:
            # Reading tags takes a call for each provider, so a converge reads only those that could be the cluster's.
            wanted = {resource.name for resource in scope.wanted(self.name)}
            trusted = str([role.fields["trustPolicy"] for role in scope.found("iam-role") if role.owned])
            arns = [arn for arn in arns if _issuer(arn) in wanted or self.cluster.name in arn or arn in trusted]
        return filter(None, parallel(self._read, arns))

    def _read(self, arn: str) -> Found | None:
        provider = self.api.optional("get_open_id_connect_provider", ABSENT, OpenIDConnectProviderArn=arn)
        if provider is None:
            return None
        tags = tags_of(provider)
        fields = {
            "audiences": sorted(provider["ClientIDList"]),
            "thumbprints": sorted(provider["ThumbprintList"]),
            "tags": tags,
        }
        return Found(_issuer(arn), fields, {"id": arn}, self.owns(tags))

    def create(self, resource: Resource) -> Json:
        self.api.optional(
            "create_open_id_connect_provider",
            ["EntityAlreadyExists"],
            retry_on=BUSY,
            Url=f"https://{resource.name}",
            ClientIDList=resource.fields["audiences"],
            ThumbprintList=resource.fields["thumbprints"],
            Tags=to_list(resource.fields["tags"]),
        )
        return {}

    def configure(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        provider = self.naming(found.outputs["id"])
        before, after = set(found.fields["audiences"]), set(resource.fields["audiences"])
        for audience in after - before:
            self.api.call("add_client_id_to_open_id_connect_provider", BUSY, **provider, ClientID=audience)
        for audience in before - after:
            self.api.call("remove_client_id_from_open_id_connect_provider", BUSY, **provider, ClientID=audience)
        if "thumbprints" in changed:
            thumbprints = resource.fields["thumbprints"]
            self.api.call("update_open_id_connect_provider_thumbprint", BUSY, **provider, ThumbprintList=thumbprints)

    def delete(self, found: Found) -> None:
        self.api.optional(
            "delete_open_id_connect_provider", ABSENT, retry_on=BUSY, OpenIDConnectProviderArn=found.outputs["id"]
        )
