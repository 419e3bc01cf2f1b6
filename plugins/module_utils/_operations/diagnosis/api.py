"""Findings about the way from the controller to the API."""

from __future__ import annotations

import ipaddress
import re
import socket
from collections.abc import Iterator
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from ..._spec.validation.formats import network
from ..risks.exposure import uncovered
from .examination import Examination
from .finding import Cause, Finding

_DISTRUST = re.compile(r"CERTIFICATE_VERIFY_FAILED|Unauthorized|alert (bad certificate|unknown ca)", re.IGNORECASE)
# A cloud's firewall drops packets without a word, so it is not behind any of these.
_NO_FIREWALL = re.compile(r"Failed to resolve|Connection refused|SSL: [A-Z_]*(CERTIFICATE|ALERT)")
_FIELD = "spec.kubernetesApiAccess"


def of_api(exam: Examination) -> Iterator[Finding]:
    if not (error := exam.survey.api_error):
        return
    if "certificate has expired" in error:
        remedy = "Check this machine's clock. Then roll the control plane with force and cloud_only, which renews it."
        yield Finding(Cause.CERTIFICATE_EXPIRED, "The API server's certificate has expired", [error], remedy)
    elif _DISTRUST.search(error):
        remedy = (
            "Check state_store and api_server. If kubernetes-ca was changed, make its earlier keypair primary again, "
            "or apply the cluster and roll it with cloud_only."
        )
        yield Finding(Cause.API_DISTRUST, "The API server and the stored CA do not trust each other", [error], remedy)
    elif "no answer from" in error and not _NO_FIREWALL.search(error):
        yield from _of_firewall(exam, error)
    remedy = "A new control plane takes some minutes. If it is older, check api_server and this machine's route to it."
    yield Finding(Cause.API_UNREACHABLE, "The API does not answer", [error], remedy)


def _of_firewall(exam: Examination, error: str) -> Iterator[Finding]:
    admitted = list(exam.cluster.get("kubernetesApiAccess", ()))
    if not uncovered(["0.0.0.0/0"], admitted):
        return
    own = exam.controller_address or source_address(exam.access.client.endpoint.url)
    if own and not uncovered([str(ipaddress.ip_network(own))], admitted):
        return
    evidence = [f"{_FIELD} admits {', '.join(admitted) or 'nobody'}.", error]
    remedy = f"Add this machine's address to {_FIELD} and apply the cluster, or run from an address that it admits."
    # What a prefix list holds is not known.
    if own and all(map(network, admitted)):
        yield Finding(Cause.CONTROLLER_NOT_ADMITTED, f"The API's firewall does not admit {own}", evidence, remedy)
    else:
        message = "The API's firewall may not admit this machine's address"
        yield Finding(Cause.CONTROLLER_MAY_NOT_BE_ADMITTED, message, evidence, remedy)


def source_address(url: str) -> str | None:
    """This machine's address as the API sees it. Behind a proxy, a tunnel or NAT, that cannot be known here."""
    host = urlsplit(url).hostname or ""
    if getproxies().keys() & {"https", "all"} and not proxy_bypass(host):
        return None
    try:
        family, kind, _protocol, _name, target = socket.getaddrinfo(host, 443, type=socket.SOCK_DGRAM)[0]
        with socket.socket(family, kind) as probe:
            probe.connect(target)  # It only chooses a route, and sends nothing.
            own = ipaddress.ip_address(probe.getsockname()[0])
    except OSError:
        return None
    is_direct = own.is_global == ipaddress.ip_address(target[0]).is_global and not own.is_loopback
    return str(own) if is_direct else None
