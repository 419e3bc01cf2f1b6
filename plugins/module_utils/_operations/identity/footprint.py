"""What an applied cluster is known to have had.

A control plane's nodeup config names its keypairs and its etcd members, and is written only once those exist. So
what it does not name is newly needed, or was not reached by an interrupted run.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from ..._common import yaml_text
from ..._common.data import Json, dig
from ..._common.errors import KopsError
from ..._model.etcd_members import Member, members_of
from ..._pki.resources import keyset_names
from ..._spec.cluster import Cluster
from ..._store.cluster_folder import ClusterFolder

# Releases before 1.26 used the second.
_CONTROL_PLANE = ("igconfig/control-plane/", "igconfig/master/")


@dataclass(frozen=True)
class Footprint:
    # By keyset, the IDs of the keypairs that instances sign with. Empty where only the keyset's name is known.
    keypairs: Mapping[str, Collection[str]] = field(default_factory=dict)
    members: Collection[Member] = ()
    # The digests of the secret that etcd's data is encrypted with.
    encryption: Collection[str] = ()
    # Whether a first apply got as far as the secrets and etcd's volumes.
    was_built: bool = False


def _control_plane_configs(home: ClusterFolder) -> Iterator[Json]:
    paths = [path for path in home.paths("igconfig/") if path.startswith(_CONTROL_PLANE)]
    for data in home.read_all(path for path in paths if path.endswith("/nodeupconfig.yaml")).values():
        with contextlib.suppress(KopsError, ValueError):  # an apply writes a damaged one anew
            if isinstance(config := yaml_text.load(data), dict) and config.get("KeypairIDs"):
                yield config


def read_footprint(home: ClusterFolder, cluster: Cluster) -> Footprint | None:
    """None if no config of a control plane is stored."""
    if not (configs := list(_control_plane_configs(home))):
        return None
    keypairs = defaultdict(set)
    for config in configs:
        for keyset, keypair in config["KeypairIDs"].items():
            keypairs[keyset].add(str(keypair))
    manifests = {url.rpartition("/")[2] for config in configs for url in config.get("etcdManifests", ())}
    members = [member for member in members_of(cluster) if f"{member.etcd}-{member.group}.yaml" in manifests]
    digests = {digest for config in configs if (digest := dig(config, "APIServerConfig.EncryptionConfigSecretHash"))}
    return Footprint(dict(keypairs), members, digests, was_built=True)


def footprint_of_spec(applied: Cluster) -> Footprint:
    """For a cluster that has lost those configs."""
    return Footprint(dict.fromkeys(keyset_names(applied), ()), members_of(applied), was_built=True)
