"""The order of writes that lets a later run tell an interrupted create from a loss."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..._model.etcd_members import members_of
from ..._pki.kinds import KEYSET, SECRET
from ..._plan.resource import Resource
from ..._plan.values import Key
from ..._spec.cluster import Cluster
from ..._store.files import FILE
from ..._store.stored import COMPLETED, KOPS_VERSION_FILE


def in_telling_order(cluster: Cluster, resources: Sequence[Resource]) -> Iterator[Resource]:
    """`kops-version.txt` comes before etcd's volumes and any file outside the cluster's folder.

    The completed spec and the groups' configs come after all that cannot be made again.
    """
    members = members_of(cluster)
    volumes = {each.key for each in resources if any(member.has_volume_named(each.name) for member in members)}
    volumes -= {each.key for each in resources if each.group}
    irreplaceable = (*volumes, *(each.key for each in resources if each.kind in (KEYSET, SECRET)))
    for resource in resources:
        if resource.kind == FILE and (resource.group or resource.name == COMPLETED):
            yield replace(resource, after=resource.after + irreplaceable)
        elif resource.key in volumes or _is_stored_outside(resource):
            yield replace(resource, after=(*resource.after, Key(FILE, KOPS_VERSION_FILE)))
        else:
            yield resource


def _is_stored_outside(resource: Resource) -> bool:
    if resource.kind in (KEYSET, SECRET):
        return "://" in resource.fields["location"]
    return resource.kind == FILE and "://" in resource.name
