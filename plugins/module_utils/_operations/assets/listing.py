"""The use case of `kops_assets_info`: a cluster is built without its mirrors, and what it asks for is listed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ..._addons.crds import Definitions
from ..._assets.catalog import Assets
from ..._assets.mirrored import File, Image, RecordedAssets
from ..._assets.sources import Sources
from ..._common.concurrency import Memo, background, parallel
from ..._common.data import Json
from ..._common.errors import KopsError, Problem, Refused
from ..._common.log import log
from ..._plan.redact import shown_text
from ..._spec.channel import Channel
from ..._spec.cluster import Cluster
from ..builtin.planner import BuiltinPlanner
from ..builtin.provision import Provisioner
from ..clusters.request import ClusterTask, cluster_request
from ..orchestration.spec_update import Intent
from ..workspace import Workspace


@dataclass(frozen=True, kw_only=True)
class AssetsTask(ClusterTask):
    """It describes a cluster as `kops_cluster` does, but has none of the options that act on one."""

    state: str = "present"
    deletion_protection: bool | None = None
    purge_data: bool = False
    warn_if_waiting: bool = False
    look_if_unchanged: bool = False


@dataclass(frozen=True)
class Listing:
    cluster: Cluster
    files: list[File]
    images: list[Image]


class _PublicChannel(Channel):
    def for_cluster(self, cluster: Cluster) -> Channel:
        return self


class OnlineWorkspace(Workspace):
    """It reads the channel from its source, since the mirror may not have it yet."""

    def connect(self) -> None:
        super().connect()
        self.channel = Memo(lambda location: _PublicChannel(location, self.read))


def assets_info(task: AssetsTask) -> Json:
    listing = list_assets(OnlineWorkspace(task), task)
    for image in listing.images:
        if image.failure:
            log.warning("The image %s is listed without a digest. %s", image.source, image.failure)
    return report(listing)


def report(listing: Listing) -> Json:
    return {
        "name": listing.cluster.name,
        "files": [entry(file) for file in listing.files],
        "images": [entry(image) for image in listing.images],
    }


def entry(asset: File | Image) -> Json:
    mirror = asset.mirror and shown_text(asset.mirror)
    return {"source": shown_text(asset.source), "mirror": mirror, "digest": asset.digest}


def list_assets(workspace: OnlineWorkspace, task: AssetsTask) -> Listing:
    provisioner = _provisioner(workspace, task)
    environ = workspace.sessions.environment()
    asked = RecordedAssets(environ)
    completed, _resources = provisioner.build(asked)
    mirrors = Assets(completed.get("assets"), pin_digests=False)
    # A warm pool pulls these from the mirror too, although kOps does not list them.
    further = {name for group in completed.groups for name in group.get("warmPool.additionalImages", ())}
    images = background(lambda: parallel(lambda name: _image(workspace, mirrors, name), sorted(asked.images | further)))
    files = [File(file.urls, mirrors.mirror_of(url), file.checksum) for url, file in asked.files.items()]
    files += _documents(workspace.channel(completed.get("channel")), provisioner.sources(), asked, mirrors)
    return Listing(completed, sorted(files, key=lambda file: file.source), images.result())


def _provisioner(workspace: Workspace, task: AssetsTask) -> Provisioner:
    if task.uses_kops and not task.applying.kops_version:
        cause = "the list comes from the built-in engine, and another release of kOps needs other files"
        remedy = "name the release of your kops, or use kops get assets"
        raise Refused([Problem("kops_version", f"is needed with engine: kops, as {cause}; {remedy}")])
    request = cluster_request(workspace, task)
    intent = Intent(task.applying, request.manifest, removes=lambda group: task.purge_instance_groups)
    if not (provisioner := BuiltinPlanner(workspace, workspace.folder(request.name), intent).provisioner):
        raise Refused([Problem("spec.cloudProvider", "the built-in engine lacks this cloud; use kops get assets")])
    return provisioner


def _image(workspace: Workspace, mirrors: Assets, name: str) -> Image:
    relocated = mirrors.relocated(name)
    mirror = None if relocated == name else relocated
    try:
        return Image(name, mirror, name.partition("@")[2] or workspace.registries.digests(name))
    except KopsError as error:
        return Image(name, mirror, None, str(error))


def _documents(channel: Channel, sources: Sources, asked: Assets, mirrors: Assets) -> Iterator[File]:
    """These are the files that the controller reads, and kOps has built in or never mirrors."""
    if channel.public_url:
        yield File.of_document(channel.public_url, mirrors.mirror_of(channel.public_url), channel.content)
    bundles = {question.url: question for question in asked.answers if isinstance(question, Definitions)}
    contents = parallel(lambda bundle: bundle.release_file(sources), bundles.values())
    for url, content in zip(bundles, contents, strict=True):
        yield File.of_document(url, mirrors.mirror_of(url), content)
