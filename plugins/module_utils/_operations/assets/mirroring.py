"""The use case of `kops_assets`. Clusters may share a mirror, so it takes no lease and deletes nothing."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from ..._assets.crane import Crane
from ..._common.concurrency import WORKERS, parallel, pause
from ..._common.data import Json
from ..._common.errors import KopsError, Problem, Refused, refuse
from ..._common.log import log
from ..._store.file_repository import bucket_behind, open_repository
from ..workspace import Workspace
from .listing import AssetsTask, Listing, OnlineWorkspace, entry, list_assets, report
from .transfers import FileTransfer, ImageTransfer

Transfer = FileTransfer | ImageTransfer  # pylint: disable=unsupported-binary-operation

# More at once would only share the same bandwidth, and take more room in the temporary folder.
_COPIES_AT_ONCE = 6


@dataclass(frozen=True, kw_only=True)
class MirrorTask(AssetsTask):
    file_destination: str | None = None
    replace_images: bool = False
    crane_binary: str = "crane"


def mirror_assets(task: MirrorTask) -> Json:
    workspace = OnlineWorkspace(task)
    listing = list_assets(workspace, task)
    if not (listing.cluster.get("assets.fileRepository") or listing.cluster.get("assets.containerRegistry")):
        raise Refused(
            [Problem("spec.assets", "names no mirror to fill; set fileRepository, containerRegistry or both")]
        )
    transfers: list[Transfer] = [
        *_file_transfers(workspace, task, listing),
        *_image_transfers(workspace, task, listing),
    ]
    refuse(_collisions(transfers))
    failures: list[str] = []
    copied = _those_that(lambda transfer: transfer.is_needed(), transfers, failures, WORKERS)
    if not task.check_mode:
        copied = _those_that(_copier(workspace, task, copied), copied, failures, _COPIES_AT_ONCE)
    entries = [entry(transfer.asset) for transfer in copied]
    result = {"changed": bool(copied), **report(listing), "copied": entries}
    if task.diff:
        result["diff"] = {"before": "", "after": "".join(f"{each['mirror']} {each['digest']}\n" for each in entries)}
    if failures:
        head = (
            f"Failed to mirror {len(failures)} of {len(transfers)} assets. Remove the causes, and run the task again:"
        )
        raise KopsError("\n- ".join([head, *sorted(failures)]), **result)
    return result


def _file_transfers(workspace: Workspace, task: MirrorTask, listing: Listing) -> Iterator[FileTransfer]:
    address = listing.cluster.get("assets.fileRepository")
    if not address:
        if task.file_destination:
            raise Refused(
                [Problem("file_destination", "no node would read from there; set spec.assets.fileRepository")]
            )
        return
    if not (location := task.file_destination or bucket_behind(address)):
        cause = "is needed, as spec.assets.fileRepository is no address of S3 or Cloud Storage"
        raise Refused([Problem("file_destination", f"{cause}; give the bucket or folder that it serves")])
    repository = open_repository(location, workspace.sessions, workspace.stores)
    for file in listing.files:
        if file.mirror:
            path = unquote(urlsplit(file.source).path).lstrip("/")
            if ".." in path.split("/"):
                raise Refused([Problem(file.source, "would lie outside the mirror; write it without a .. step")])
            transfer = FileTransfer(file, repository, path)
            yield transfer.with_stand_in() if workspace.sandboxed else transfer


def _image_transfers(workspace: Workspace, task: MirrorTask, listing: Listing) -> Iterator[ImageTransfer]:
    """A `containerProxy` fetches images by itself, and the sandbox's registries have every image."""
    if listing.cluster.get("assets.containerRegistry") and not workspace.sandboxed:
        for image in listing.images:
            if image.mirror:
                yield ImageTransfer(image, image.mirror, workspace.registries, task.replace_images)


def _collisions(transfers: Sequence[Transfer]) -> Iterator[Problem]:
    """A mirror drops a file's host and the slashes of an image's name, so two sources can get one address."""
    first: dict[str | None, Transfer] = {}
    for transfer in transfers:
        asset, other = transfer.asset, first.setdefault(transfer.asset.mirror, transfer).asset
        if asset.digest != other.digest:
            yield Problem(asset.source, f"has the same address in the mirror as {other.source}; rename one of them")


def _copier(workspace: Workspace, task: MirrorTask, needed: Sequence[Transfer]) -> Callable[[Transfer], bool]:
    """It refuses before the first write if crane is needed and missing."""
    crane = Crane(task.crane_binary) if any(isinstance(transfer, ImageTransfer) for transfer in needed) else None
    numbers = itertools.count(1)

    def copy(transfer: Transfer) -> bool:
        if isinstance(transfer, FileTransfer):
            transfer.run(workspace.sessions.http)
        elif crane:
            transfer.run(crane)
        log.info("[%d/%d] copied %s", next(numbers), len(needed), transfer.asset.source)
        return True

    return copy


def _those_that(
    step: Callable[[Transfer], bool], transfers: Sequence[Transfer], failures: list[str], workers: int
) -> list[Transfer]:
    """Returns those for which the step gives True. One that fails is added to `failures`, and holds up no other."""

    def attempt(transfer: Transfer) -> bool:
        pause(0)  # This ends a task that was told to stop.
        try:
            return step(transfer)
        except (KopsError, OSError) as error:
            failures.append(f"{transfer.asset.source}: {error}")
            return False

    return list(itertools.compress(transfers, parallel(attempt, transfers, workers)))
