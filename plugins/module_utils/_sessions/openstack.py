"""The one adapter to openstacksdk. It finds credentials and endpoints; calls are plain REST over its session.

The SDK's own resource classes would add a round trip for each service's version discovery, and cannot tell a write
that failed from one whose reply was lost.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._common.concurrency import Memo
from .._common.data import Json, without_empty, without_none
from .._common.errors import CloudError, KopsError
from .._common.libraries import load_library
from .._common.log import log
from .._common.retries import UNANSWERED, persevere
from .deadlines import CONNECT_TIMEOUT, timeouts
from .openstack_nodes import for_nodes
from .pools import pooled
from .sign_in import SignInLock

if TYPE_CHECKING:
    import requests

_REPLY_TIMEOUT = 120
_PLAINLY = {"authenticated": False, "raise_exc": False, "log": False}
_THROTTLED = (429, 498)  # the second is Swift's
_SERVER_ERRORS = (500, 502, 503, 504)
# The catalogue lists these services with or without their version.
_VERSIONS = {"network": "v2.0", "image": "v2", "dns": "v2", "load-balancer": "v2"}
_SCOPE = ("project_id", "project_name", "project_domain_id", "project_domain_name", "domain_id", "domain_name")
_FROM_ENVIRONMENT = ("envvars", "defaults")  # the SDK's names for a cloud that no file describes


@dataclass(frozen=True)
class OpenStackOptions:
    cloud: str | None = None
    region_name: str | None = None
    ca_cert: str | None = None
    # The others are named as in the `auth` of a clouds.yaml.
    auth: Json = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, given: Json) -> OpenStackOptions:
        auth = without_none(given)
        return cls(auth.pop("cloud", None), auth.pop("region_name", None), auth.pop("ca_cert", None), auth)


def _cloud_region(options: OpenStackOptions) -> Any:
    from keystoneauth1.exceptions import ClientException
    from openstack.config import OpenStackConfig
    from openstack.exceptions import SDKException
    from yaml import YAMLError

    auth = {name.replace("tenant", "project"): value for name, value in options.auth.items()}
    described = bool(options.cloud or os.environ.get("OS_CLOUD"))
    direct = not described and bool(auth.get("auth_url") or os.environ.get("OS_AUTH_URL"))
    # As with kOps, the secret alone selects this way of signing in.
    in_environment = direct and "password" not in auth and os.environ.get("OS_APPLICATION_CREDENTIAL_SECRET")
    by_application = "application_credential_secret" in auth or in_environment
    settings = {
        "auth_type": "v3applicationcredential" if by_application else "password" if "password" in auth else None,
        "region_name": options.region_name,
        "cacert": options.ca_cert,
    }
    try:
        config = OpenStackConfig(load_yaml_config=not direct, app_name="kopsible.kops")
        region = config.get_one(options.cloud, auth=auth, **without_none(settings))
    except (ClientException, SDKException, YAMLError) as error:
        # A parser's message quotes the file.
        cause = "clouds.yaml is not valid YAML" if isinstance(error, YAMLError) else str(error).rstrip(".")
        remedy = "Set the openstack option or the OS_* variables, or name a cloud of clouds.yaml in openstack.cloud."
        raise KopsError(f"No OpenStack credentials could be loaded: {cause}. {remedy}") from None
    if region.get_auth_args().get("application_credential_secret"):
        for name in _SCOPE:  # such a credential has its project, and Keystone refuses to be told one
            setattr(region.get_auth(), name, None)
    return region


def _refusal(what: str, reply: requests.Response) -> CloudError:
    """Most services wrap the error in one key, which each names differently."""
    try:
        error = reply.json()
        error = next(iter(error.values())) if len(error) == 1 else error
        message, code = error.get("message") or error["faultstring"], error.get("type", "")
    except (ValueError, KeyError, TypeError, AttributeError):
        message, code = reply.text[:300] or reply.reason, ""
    return CloudError(f"{what}: {reply.status_code}: {message}", code, reply.status_code)


def may_have_happened(error: CloudError) -> bool:
    """Whether a write that failed like this may still have taken effect."""
    return error.status == 0 or error.status in _SERVER_ERRORS


class OpenStackSession:
    def __init__(self, options: OpenStackOptions) -> None:
        load_library("openstack")
        self.skips_verification = os.environ.get("KOPS_OS_TLS_INSECURE_SKIP_VERIFY") in ("true", "1")
        self._options = options
        self._region: Memo[None, Any] = Memo(lambda _key: _cloud_region(options))
        self._session: Any = None
        self._endpoints: dict[str, str | None] = {}
        self._sign_in = SignInLock(lambda error: getattr(error, "http_status", None) == 401)

    def _access(self, refused_token: str | None = None) -> Any:
        """The token and the catalogue. The SDK renews them before they expire, but not safely after a refusal."""
        with self._sign_in.held():
            if self._session is None:
                session = self._region(None).get_session()
                session.verify = False if self.skips_verification else session.verify
                session.timeout = session.timeout or (CONNECT_TIMEOUT, _REPLY_TIMEOUT)
                self._session = pooled(session)
            auth = self._session.auth
            if auth.auth_ref and auth.auth_ref.auth_token == refused_token:
                auth.invalidate()
            return auth.get_access(self._session)

    def variables(self) -> dict[str, str]:
        """The credentials as the OS_* variables that kOps passes on to the control plane."""
        region = self._region(None)
        auth = region.get_auth_args()
        if region.name in _FROM_ENVIRONMENT:
            inherited = {name[3:].lower(): value for name, value in os.environ.items() if name.startswith("OS_")}
            # The nodes prefer a tenant to a project, so one from the environment must not outlive an option.
            for name in self._options.auth:
                inherited.pop(name.replace("project", "tenant"), None)
            given = inherited | self._options.auth
        else:
            given = dict(auth)
        given = for_nodes(given, auth, lambda: _persist(self._access, "Keystone"))
        given["region_name"] = region.get_region_name()
        return {f"OS_{name.upper()}": str(value) for name, value in without_empty(given).items()}

    @property
    def has_own_authority(self) -> bool:
        return bool(self._region(None).config.get("cacert")) and not self.skips_verification

    @property
    def project_id(self) -> str:
        return str(_persist(self._access, "Keystone").project_id)

    def caller(self) -> str:
        access = _persist(self._access, "Keystone")
        return f"{access.username} in {access.project_name}"

    def endpoint(self, service: str) -> str | None:
        """None if the cloud lacks the service. The answer is kept, as finding it costs more than a request."""
        if service not in self._endpoints:
            self._endpoints[service] = self._find_endpoint(service)
        return self._endpoints[service]

    def _find_endpoint(self, service: str) -> str | None:
        from keystoneauth1.exceptions import EndpointNotFound

        region, access = self._region(None), _persist(self._access, "Keystone")
        place = {"interface": region.get_interface(service), "region_name": region.get_region_name(service) or None}
        try:
            url = region.get_endpoint(service) or access.service_catalog.url_for(service_type=service, **place)
        except EndpointNotFound:
            return None
        return (
            re.sub(r"(/v2(\.0)?)?/*$", "", url) + f"/{_VERSIONS[service]}" if service in _VERSIONS else url.rstrip("/")
        )

    def request(self, method: str, service: str, path: str, query: Json | None = None, **content: Any) -> Any:
        """`path` may be a full URL. A POST is sent again only if it was throttled, as names are not unique."""
        if not (endpoint := self.endpoint(service)):
            raise KopsError(f"The cloud's catalogue has no {service} service. Check openstack.region_name.")
        url = path if "://" in path else f"{endpoint}/{path}"
        what = f"{method} {url.partition('://')[2]}"

        def exchange(token: str) -> requests.Response:
            log.debug("%s", what)
            headers = content.get("headers", {}) | {"X-Auth-Token": token}
            arguments = content | {"headers": headers, "params": without_none(query or {})}
            arguments["timeout"] = timeouts(self._region(None).config.get("api_timeout") or _REPLY_TIMEOUT)
            reply: requests.Response = self._session.request(url, method, **_PLAINLY, **arguments)
            return reply

        def send() -> requests.Response:
            reply = exchange(token := self._access().auth_token)
            if reply.status_code == 401:
                reply = exchange(self._access(token).auth_token)
            if reply.status_code >= 400:
                raise _refusal(what, reply)
            return reply

        return _persist(send, what, repeatable=method != "POST")


def _persist(action: Callable[[], Any], what: str, repeatable: bool = True) -> Any:
    return persevere(
        lambda: _translated(action, what),
        lambda error: error.status in _THROTTLED or (repeatable and may_have_happened(error)),
        unanswered=UNANSWERED,
    )


def _translated(action: Callable[[], Any], what: str) -> Any:
    from keystoneauth1.exceptions import ClientException, HttpError

    try:
        return action()
    except HttpError as error:
        # Only signing in raises these, and Keystone's 404 must not read as "absent".
        status = 401 if error.http_status == 404 else error.http_status
        message = f"Keystone gave no token: {error.message} Check or renew the credentials."
        raise CloudError(message, "unauthenticated", status) from None
    except ClientException as error:
        raise CloudError(f"{what}: {error}") from None
