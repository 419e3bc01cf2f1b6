"""Marks on instances that booted before a change which templates do not show, such as a new `dockerconfig`."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from .._common.errors import KopsError
from .cluster_folder import OWN_FILES, ClusterFolder
from .own_files import own_bytes, own_content

OUTDATED = OWN_FILES + "outdated.json"

# The reasons, by instance ID.
Marks = Mapping[str, Collection[str]]


def read_marks(folder: ClusterFolder) -> Marks:
    return _parsed(folder, folder.read(OUTDATED))


def update_marks(folder: ClusterFolder, existing: Collection[str], added: Marks) -> None:
    """Under the lease. Marks go with their instances, and the file goes with the last one."""
    url = folder.url(OUTDATED)
    store = folder.stores.of(url)
    blob = store.read(url)
    before = _parsed(folder, blob.data if blob else None)
    reasons = {each: sorted({*before.get(each, ()), *added.get(each, ())}) for each in sorted(existing)}
    after = {instance: listed for instance, listed in reasons.items() if listed}
    if after and after != before:
        store.write(url, own_bytes({"instances": after}))
    elif blob and not after:
        store.delete([url])


def _parsed(folder: ClusterFolder, data: bytes | None) -> Marks:
    try:
        return dict(own_content(data)["instances"]) if data is not None else {}
    except KopsError as error:
        raise KopsError(f"Failed to read {folder.url(OUTDATED)}: {error}") from error
    except (ValueError, KeyError, TypeError):
        raise KopsError(f"{folder.url(OUTDATED)} is damaged. Delete it, and roll the cluster with force.") from None
