"""The keysets and secrets that a cluster needs, and the public documents of its token issuer."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from .._common.errors import CloudError, Problem, Refused
from .._common.log import log
from .._model.context import Context
from .._plan.resource import Kind, Resource
from .._plan.values import Ref
from .._spec.cluster import Cluster
from .._store.files import stored_file
from .._store.formats import JSON
from . import layout
from .certificates import KEY_SIZE
from .keyset import Keyset
from .kinds import KEYSET, SECRET, SERVICE_ACCOUNT, WEB_KEYS, Keysets, Secrets, read_first
from .secret import parse_secret

if TYPE_CHECKING:
    from .._store.cluster_folder import ClusterFolder

CLUSTER_CA, DISCOVERY_CA = "kubernetes-ca", "discovery-ca"
WEB_KEYS_FILE = "openid/v1/jwks"
_ISSUER_FILE = ".well-known/openid-configuration"
_TOKENS = (
    "admin",
    "kube",
    "kube-proxy",
    "kubelet",
    "system:controller_manager",
    "system:dns",
    "system:logging",
    "system:monitoring",
    "system:scheduler",
)
_OBJECT_STORE_HOST = re.compile(r"(.+\.)?s3[.-].*amazonaws\.com(\.cn)?|storage\.googleapis\.com")


def pki_kinds(folder: ClusterFolder) -> list[Kind]:
    return [Keysets(folder), Secrets(folder)]


def read_keyset(folder: ClusterFolder, cluster: Cluster, name: str) -> Keyset | None:
    stored = read_first(folder, layout.keyset_locations(cluster, name))
    return Keyset.parse(name, stored[1]) if stored else None


def read_secret(folder: ClusterFolder, cluster: Cluster, name: str) -> bytes | None:
    stored = read_first(folder, layout.secret_locations(cluster, name))
    return parse_secret(name, stored[1]) if stored else None


def etcd_keysets(etcd_name: str) -> list[str]:
    """The authorities of one etcd cluster. Those that the API server uses share the one for clients."""
    clients = "etcd-clients-ca-cilium" if etcd_name == "cilium" else "etcd-clients-ca"
    return [f"etcd-manager-ca-{etcd_name}", f"etcd-peers-ca-{etcd_name}", clients]


def _basic_keysets(etcd_names: Iterable[str]) -> set[str]:
    of_etcd = (name for etcd in etcd_names for name in etcd_keysets(etcd))
    return {CLUSTER_CA, "apiserver-aggregator-ca", SERVICE_ACCOUNT, *of_etcd}


def usual_keyset_files() -> list[str]:
    """What nearly every cluster's folder holds."""
    return [f"{layout.KEYS}/private/{name}/keyset.yaml" for name in _basic_keysets(("main", "events"))]


def keyset_names(cluster: Cluster) -> list[str]:
    names = _basic_keysets(etcd["name"] for etcd in cluster.etcd_clusters)
    if cluster.get("serviceAccountIssuerDiscovery.discoveryService.url"):
        names.add(DISCOVERY_CA)
    return sorted(names)


def pki_resources(context: Context) -> list[Resource]:
    cluster, size = context.cluster, key_size(context.environ)

    def made_once(kind: str, name: str, locations: list[str]) -> Resource:
        return Resource(kind, name, {"location": locations[0]}, {"locations": locations, "key_size": size})

    return [
        *(made_once(KEYSET, name, layout.keyset_locations(cluster, name)) for name in keyset_names(cluster)),
        *(made_once(SECRET, name, layout.secret_locations(cluster, name)) for name in _TOKENS),
        *_issuer_documents(cluster),
    ]


def key_size(environ: Mapping[str, str]) -> int:
    size = environ.get("KOPS_RSA_PRIVATE_KEY_SIZE") or str(KEY_SIZE)
    if not size.isdecimal() or int(size) < KEY_SIZE:
        raise Refused([Problem("KOPS_RSA_PRIVATE_KEY_SIZE", f"{size!r} is no safe key size; use {KEY_SIZE} or more")])
    return int(size)


def _discovery_store(cluster: Cluster) -> str:
    return str(cluster.get("serviceAccountIssuerDiscovery.discoveryStore", "")).rstrip("/")


def retired_issuer_documents(folder: ClusterFolder, cluster: Cluster, earlier: Iterable[Cluster]) -> list[str]:
    """Those in a discovery store that has left the spec, unless the spec still names their issuer."""
    issuers = [cluster.get("kubeAPIServer.serviceAccountIssuer")]
    issuers += cluster.get("kubeAPIServer.additionalServiceAccountIssuers", ())
    retired = []
    for store in sorted(set(map(_discovery_store, earlier)) - {_discovery_store(cluster), ""}):
        locations = [layout.location(cluster, f"{store}/{path}") for path in (_ISSUER_FILE, WEB_KEYS_FILE)]
        try:
            published = folder.read(locations[0]) or b""
        except CloudError as error:  # The bucket may have gone along with the field.
            log.warning("If %s still holds the cluster's issuer documents, delete them yourself. %s", store, error)
            continue
        if not any(f'"{issuer}"'.encode() in published for issuer in issuers if issuer):
            retired += locations
    return retired


def _issuer_documents(cluster: Cluster) -> Iterator[Resource]:
    """What others read to verify the tokens of service accounts."""
    if not (store := _discovery_store(cluster)):
        return
    issuer = cluster.get("kubeAPIServer.serviceAccountIssuer")
    configuration = {
        "issuer": issuer,
        "jwks_uri": f"{issuer}/{WEB_KEYS_FILE}",
        "authorization_endpoint": "urn:kubernetes:programmatic_authorization",
        "response_types_supported": ["id_token"],
        "subject_types_supported": ["public"],
        "id_token_signing_alg_values_supported": ["RS256"],
        "claims_supported": ["sub", "iss"],
    }
    keys = {"keys": Ref(KEYSET, SERVICE_ACCOUNT, WEB_KEYS, many=True)}
    for path, content in ((_ISSUER_FILE, configuration), (WEB_KEYS_FILE, keys)):
        location = layout.location(cluster, f"{store}/{path}")
        yield stored_file(location, content, JSON, public=_serves_itself(store, issuer))


def _serves_itself(store: str, issuer: str) -> bool:
    """An issuer at any other address, such as a CDN in front of the bucket, has its own way in."""
    bucket, address = urlsplit(store), urlsplit(issuer)
    by_host = address.netloc.startswith(f"{bucket.netloc}.s3") and address.path == bucket.path
    by_path = address.path == f"/{bucket.netloc}{bucket.path}"
    return bool(_OBJECT_STORE_HOST.fullmatch(address.netloc)) and (by_host or by_path)
