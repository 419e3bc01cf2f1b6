"""The load balancers that ingress-gce makes. They are read when a cluster is deleted, and only if it ran there."""

from __future__ import annotations

from collections.abc import Iterable

from ..._common.data import Json
from .base import ComputeKind
from .controllers import ControllersWork


class _IngressPart(ComputeKind):
    """Whatever is recognised through the URL maps goes before them."""

    def items(self) -> Iterable[Json]:
        project, controllers = self.project, ControllersWork(self.project)
        if not controllers.has_ingress:
            return ()
        listed = super().items() if self.scope else project.global_and_regional(self.collection)
        return filter(controllers.has, listed)

    def owns(self, item: Json) -> bool:
        return True


class GlobalForwardingRules(_IngressPart):
    name, collection, scope = "global-forwarding-rule", "forwardingRules", "global"
    uses = ("global-address", "http-proxy", "https-proxy")


class GlobalAddresses(_IngressPart):
    name, collection, scope = "global-address", "addresses", "global"
    uses = ("url-map",)


class HttpProxies(_IngressPart):
    name, collection = "http-proxy", "targetHttpProxies"
    uses = ("url-map", "redirect")


class HttpsProxies(_IngressPart):
    name, collection = "https-proxy", "targetHttpsProxies"
    uses = ("url-map", "ssl-certificate")


class Certificates(_IngressPart):
    name, collection = "ssl-certificate", "sslCertificates"
    uses = ("url-map",)


class Redirects(_IngressPart):
    """URL maps that only send HTTP on to HTTPS."""

    name, collection = "redirect", "urlMaps"
    uses = ("url-map",)

    def owns(self, item: Json) -> bool:
        return "defaultService" not in item


class UrlMaps(_IngressPart):
    name, collection = "url-map", "urlMaps"
    uses = ("backend-service", "global-backend-service", "firewall")

    def owns(self, item: Json) -> bool:
        return "defaultService" in item


class GlobalBackendServices(_IngressPart):
    name, collection, scope = "global-backend-service", "backendServices", "global"
    uses = ("global-health-check", "http-health-check", "unmanaged-group", "endpoint-group")


class EndpointGroups(_IngressPart):
    name, collection, scope = "endpoint-group", "networkEndpointGroups", "aggregated"
    uses = ("firewall", "subnetwork", "alias-range")


INGRESS_KINDS = (
    *(GlobalForwardingRules, GlobalAddresses, HttpProxies, HttpsProxies, Certificates),
    *(Redirects, UrlMaps, GlobalBackendServices, EndpointGroups),
)
