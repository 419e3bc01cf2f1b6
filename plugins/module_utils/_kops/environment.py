"""The environment that kops runs in, which is how it gets credentials and feature flags."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from .._common.data import Json, without_none
from .._common.errors import Problem, refuse
from .._sessions.aws import AwsOptions
from .._sessions.google import GoogleOptions
from .._sessions.options import ConnectionOptions
from .._sessions.sandbox import sandbox_environment
from .._sessions.sessions import Sessions
from .._spec.cluster import Cluster

# These would choose another cluster, or do what no option asked for.
_DROPPED = re.compile(r"KOPS_(CLUSTER_NAME|STATE_STORE|LIFECYCLE_OVERRIDES)$|KUBERNETES_(MASTER|SERVICE_)")
_AWS_KEYS = {
    "AWS_ACCESS_KEY_ID": "access_key",
    "AWS_SECRET_ACCESS_KEY": "secret_key",
    "AWS_SESSION_TOKEN": "session_token",
}
_AWS_SETTINGS = {
    "AWS_PROFILE": "profile",
    "AWS_REGION": "region",
    "AWS_ENDPOINT_URL": "endpoint_url",
    "KOPS_AWS_ROLE_ARN": "assume_role",
}
# kops's clients for these obey the proxy variables.
_PROXIED_CLOUDS = ("aws", "gce")
_UNPROXIED_PLACE = re.compile(r"""["'](swift|azureblob|do|hos|scw|linode|k8s|metadata)://""")


def real_environment(options: ConnectionOptions, sessions: Sessions, cluster: Cluster, folder: Path) -> dict[str, str]:
    """`folder` is private, and takes a key that kops reads only from a file."""
    store = cluster.config_base.partition("://")[0]
    uses_openstack = cluster.cloud == "openstack" or store == "swift"
    openstack = sessions.openstack.variables() if uses_openstack else {}
    variables: Json = {name: value for name, value in sessions.environment().items() if not _DROPPED.match(name)}
    variables |= openstack | _aws(options.aws)
    if uses_openstack and (authorities := options.openstack.ca_cert or variables.get("OS_CACERT")):
        variables["SSL_CERT_FILE"] = str(Path(authorities).absolute())
    if cluster.cloud == "gce" or store == "gs":
        variables |= _google(options.gcp, folder)
    return without_none(variables)


def _aws(given: AwsOptions) -> Json:
    """None removes a variable: keys in the environment would win over a profile, and spoil other keys."""
    replaces_keys = given.access_key or given.profile
    keys = {name: getattr(given, option) for name, option in _AWS_KEYS.items()} if replaces_keys else {}
    settings = without_none({name: getattr(given, option) for name, option in _AWS_SETTINGS.items()})
    return keys | settings | {"SKIP_REGION_CHECK": "1" if given.skip_region_check else None}


def _google(given: GoogleOptions, folder: Path) -> Json:
    remedy = "give a service account's key, or set GOOGLE_APPLICATION_CREDENTIALS"
    refuse(
        Problem(f"gcp.{option}", f"cannot be handed to kops; {remedy}")
        for option in ("access_token", "impersonate_service_account")
        if getattr(given, option)
    )
    key_file = given.service_account_file
    if contents := given.service_account_contents:
        key_file = str(folder / "google.json")
        Path(key_file).write_text(contents)
    return {"GOOGLE_APPLICATION_CREDENTIALS": str(Path(key_file).absolute())} if key_file else {}


def mock_environment(cluster: Cluster, folder: Path) -> dict[str, str]:
    """Nothing is inherited, and the home folder is an empty one."""
    remedy = "use the built-in engine in the sandbox"
    refuse(Problem("mock", f"kops would go around the sandbox for {what}; {remedy}") for what in _escapes(cluster))
    return without_none(sandbox_environment()) | {"HOME": str(folder)}


def _escapes(cluster: Cluster) -> Iterator[str]:
    if cluster.cloud not in _PROXIED_CLOUDS:
        yield f"the cloud provider {cluster.cloud!r}"
    yield from (f"{scheme}:// addresses" for scheme in _UNPROXIED_PLACE.findall(repr(cluster.spec)))
    if cluster.publishes_dns_records:
        yield "name look-ups, unless the cluster's DNS is gossip or of type None"
