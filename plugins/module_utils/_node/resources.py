"""Everything that nodes boot from: their files in the state store, and each group's user data."""

from __future__ import annotations

import base64
import functools
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from .._common.data import Json, without_empty
from .._common.errors import Problem, Refused, refuse
from .._common.log import log
from .._model.cloud import Addresses
from .._model.context import Context
from .._pki.kinds import CERTIFICATES, KEYSET, PRIMARY_ID, PUBLIC_KEYS, SERVICE_ACCOUNT
from .._pki.resources import CLUSTER_CA, DISCOVERY_CA, etcd_keysets, keyset_names
from .._plan.resource import Resource
from .._plan.values import Derived, Ref
from .._spec.cluster import Cluster, Group
from .._store.files import SHA256_BASE64, stored_file
from .._store.formats import TEXT, YAML
from . import boot_script, endpoints, static_pods
from .components import surprises
from .config import group_config, role_config, warm_pool_images
from .downloads import Downloads
from .environment import boot_variables, proxy_variables
from .etcd import etcd_files
from .scheduler import scheduler_flags, with_parsed_scheduler_file

_AWS_USER_DATA_LIMIT = 16384
# What a certificate adds to the user data once it replaces its stand-in.
_CERTIFICATE_SIZE = 1200


@dataclass
class Nodes:
    resources: list[Resource]
    # By group. Each resolves to text.
    user_data: dict[str, Derived] = field(default_factory=dict)
    # For the groups that Karpenter manages: the script alone, without the group's additional user data.
    boot_scripts: dict[str, Derived] = field(default_factory=dict)


def ask_for_checksums(context: Context) -> None:
    """If they are asked for early, they load while the cloud is read, and nothing is built twice."""
    Downloads(context)


def needed_secrets(cluster: Cluster) -> dict[str, str]:
    """The secrets that only the user can supply, each with the field that calls for it."""
    needed = {}
    if cluster.get("encryptionConfig"):
        needed["encryptionconfig"] = "spec.encryptionConfig"
    cilium = cluster.get("networking.cilium", {})
    if cilium.get("enableEncryption") and cilium.get("encryptionType", "ipsec") == "ipsec":
        needed["ciliumpassword"] = "spec.networking.cilium.enableEncryption"
    return needed


def encryption_digest(secret: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(secret).digest()).decode()


def node_resources(context: Context, addresses: Addresses) -> Nodes:
    cluster = context.cluster
    refuse(
        Problem(path, f"it needs the secret {name}, which is not stored; store it with kops_secret first")
        for name, path in needed_secrets(cluster).items()
        if name not in context.secrets
    )
    for surprise in surprises(cluster):
        log.warning(surprise)
    builder = _GroupBuilder(context, addresses)
    manifests = [static_pods.health_check(context), static_pods.channels(context), *etcd_files(context)]
    nodes = Nodes([*manifests, *_cluster_files(cluster)])
    for group in cluster.groups:
        additional = group.get("additionalUserData", [])
        if group.is_bastion and not additional:
            nodes.user_data[group.name] = Derived(str)
            continue
        folder = config_folder(group)
        # An instance may boot as soon as its configuration is stored.
        after = tuple(manifest.key for manifest in manifests) if group.has_api_server else ()
        config = stored_file(
            f"{folder}/nodeupconfig.yaml", builder.config(group), _CONFIG, group=group.name, rolls=True, after=after
        )
        nodes.resources.append(config)
        script = None if group.is_bastion else builder.script(group, config.ref(SHA256_BASE64))
        nodes.user_data[group.name] = Derived(functools.partial(_user_data, cluster, group), script)
        if script and group.is_karpenter:
            nodes.boot_scripts[group.name] = script
            nodes.resources.append(stored_file(f"{folder}/nodeupscript.sh", script, _SCRIPT, group=group.name))
    return nodes


def config_folder(group: Group) -> str:
    return f"igconfig/{'control-plane' if group.is_control_plane else group.role.lower()}/{group.name}"


def _cluster_files(cluster: Cluster) -> Iterator[Resource]:
    spec = cluster.spec | {"kubeScheduler": scheduler_flags(cluster)}
    yield stored_file("cluster-completed.spec", cluster.document() | {"spec": spec}, _COMPLETED_SPEC)
    yield stored_file("kops-version.txt", cluster.kops_version, TEXT)


def _user_data(cluster: Cluster, group: Group, script: str | None) -> str:
    text = boot_script.user_data(script, group.get("additionalUserData", []))
    unknown_authority = str(Ref(KEYSET, CLUSTER_CA, CERTIFICATES).stand_in) in text
    size = len(text.encode()) + unknown_authority * _CERTIFICATE_SIZE
    if cluster.cloud == "aws" and size > _AWS_USER_DATA_LIMIT:
        message = (
            f"the user data comes to about {size} bytes, and AWS takes {_AWS_USER_DATA_LIMIT}; "
            "set compressUserData, or move content to fileAssets or hooks"
        )
        raise Refused([Problem(f"InstanceGroup {group.name}: spec.additionalUserData", message)])
    return text


class _GroupBuilder:
    """Does once the work that groups have in common."""

    def __init__(self, context: Context, addresses: Addresses) -> None:
        self._context, self._cluster = context, context.cluster
        self._addresses = addresses.api_server
        self._downloads = Downloads(context)
        self._programs = functools.cache(self._downloads.programs)
        self._shared = functools.cache(self._role_config)
        self._internal = functools.cache(lambda listed: endpoints.internal_addresses(self._cluster, listed))

    def _role_config(self, role: str) -> Json:
        config = role_config(self._cluster, role) | without_empty({"images": self._downloads.images(role)})
        if "APIServerConfig" in config and self._cluster.get("encryptionConfig"):
            digest = encryption_digest(self._context.secrets["encryptionconfig"])
            config["APIServerConfig"]["EncryptionConfigSecretHash"] = digest
        return config

    def config(self, group: Group) -> Derived:
        cluster = self._cluster
        from_spec = group_config(cluster, group, self._shared(group.role))
        gossips = cluster.dns == "Gossip" and not group.is_bastion

        def finish(keys: Json, public_keys: str | None, addresses: tuple[Any, ...]) -> Json:
            listed = endpoints.flattened(addresses)
            has_addresses = endpoints.reaches_by_address(cluster, group) and self._internal(tuple(listed))
            late = {
                "Assets": self._programs(group.is_control_plane or (gossips and not has_addresses)),
                "warmPoolImages": warm_pool_images(cluster, group, self._context.assets),
            }
            if group.has_api_server:
                late["APIServerConfig"] = from_spec["APIServerConfig"] | {"ServiceAccountPublicKeys": public_keys}
                late["ApiserverAdditionalIPs"] = listed
            return from_spec | keys | without_empty(late)

        public_keys = Ref(KEYSET, SERVICE_ACCOUNT, PUBLIC_KEYS) if group.has_api_server else None
        addresses = self._addresses if group.has_api_server or gossips else ()
        return Derived(finish, _keys(cluster, group), public_keys, addresses)

    def script(self, group: Group, config_digest: Ref) -> Derived:
        cluster, variables = self._cluster, boot_variables(self._context, group)
        proxy = proxy_variables(cluster) if cluster.get("egressProxy.httpProxy.host") else {}

        def finish(digest: str, authority: str, addresses: tuple[Any, ...]) -> str:
            internal = self._internal(tuple(endpoints.flattened(addresses)))
            config = endpoints.boot_config(cluster, group, digest, authority, internal)
            compress = group.get("compressUserData", False)
            return boot_script.boot_script(self._downloads.nodeup, config, variables, proxy, compress)

        addresses = self._addresses if endpoints.reaches_by_address(cluster, group) else ()
        return Derived(finish, config_digest, Ref(KEYSET, CLUSTER_CA, CERTIFICATES), addresses)


def signing_keysets(cluster: Cluster, group: Group) -> list[str]:
    """The keysets that the group's instances get certificates or keys from."""
    if group.is_control_plane:
        return keyset_names(cluster)
    if group.is_bastion:
        return []
    signers = [CLUSTER_CA]
    if any(etcd["name"] == "cilium" for etcd in cluster.etcd_clusters):
        signers.append(etcd_keysets("cilium")[-1])
    if group.has_api_server:
        signers += ["apiserver-aggregator-ca", "etcd-clients-ca", SERVICE_ACCOUNT]
    return signers


def _keys(cluster: Cluster, group: Group) -> Json:
    """The authorities that the group trusts, and the keypair that each one signs with."""
    signers = signing_keysets(cluster, group)
    # A node that fetches its configuration has the cluster's authority in its user data.
    untold = (SERVICE_ACCOUNT, DISCOVERY_CA, CLUSTER_CA if endpoints.fetches_config(cluster, group) else None)
    return {
        "CAs": {name: Ref(KEYSET, name, CERTIFICATES) for name in signers if name not in untold},
        "KeypairIDs": {name: Ref(KEYSET, name, PRIMARY_ID) for name in signers},
    }


def _spec_meaning(document: Any) -> Any:
    if not isinstance(document, dict):
        return document
    metadata = document.get("metadata", {}).items()
    return document | {"metadata": {k: v for k, v in metadata if k not in ("creationTimestamp", "generation")}}


def _config_meaning(config: Any) -> Any:
    """kOps copies the default driver's name here for some groups only (buildNvidiaConfig). nodeup reads `NvidiaGPU`."""
    match parsed := with_parsed_scheduler_file(config):
        case {"containerdConfig": {"nvidiaGPU": {"package": _, **others}} as containerd}:
            return parsed | {"containerdConfig": {**containerd, "nvidiaGPU": others}}
    return parsed


_CONFIG = replace(YAML, meaning=_config_meaning)
_COMPLETED_SPEC = replace(YAML, meaning=_spec_meaning)
_SCRIPT = replace(TEXT, meaning=lambda script: boot_script.meaning(script.encode()))
