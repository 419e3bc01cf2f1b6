"""From a valid spec to everything that the cluster consists of."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from ..._addons.resources import addon_resources
from ..._assets.cache import default_cache_folder
from ..._assets.catalog import Assets
from ..._assets.sources import Sources
from ..._common.errors import Problem, refuse
from ..._model.cloud import Cloud
from ..._model.context import Context
from ..._node.resources import ask_for_checksums, needed_secrets, node_resources
from ..._pki.resources import pki_kinds, pki_resources, read_secret, retired_issuer_documents
from ..._plan.resource import Kind, Resource
from ..._spec.cluster import Cluster
from ..._spec.completion.cluster import complete
from ..._spec.validation.provision import missing_groups, provision_problems
from ..._store.cluster_folder import OWN_FILES, ClusterFolder
from ..._store.kinds import GeneratedFiles
from ..._store.stored import COMPLETED, read_config
from ..._store.stores import scheme_of
from ..orchestration.release import release_problems
from ..task import Applying
from ..workspace import Workspace
from .ordering import in_telling_order


class Provisioner:
    """`earlier` holds the specs that were stored before this one."""

    # What `build` has made the resources from.
    context: Context

    def __init__(
        self, workspace: Workspace, folder: ClusterFolder, cluster: Cluster, cloud: Cloud, earlier: Sequence[Cluster]
    ) -> None:
        self.workspace = workspace
        self.home = folder.at(cluster.config_base)
        self.cluster = cluster
        self.cloud = cloud
        self.earlier = earlier

    def problems(self, options: Applying) -> Iterator[Problem]:
        yield from missing_groups(self.cluster)
        if scheme_of(self.home.base) == "file":
            remedy = "use a bucket, or only store the spec with apply: false"
            yield Problem("state_store", f"nodes cannot read {self.home.base}; {remedy}")
        yield from release_problems(options, self.home, self.cluster.kops_version)

    def kinds(self) -> list[Kind]:
        @functools.cache
        def earlier() -> list[Cluster]:
            return [*self.earlier, *filter(None, [read_config(self.home, COMPLETED)])]

        files = GeneratedFiles(self.home, lambda: retired_issuer_documents(self.home, self.cluster, earlier()))
        return [files, *pki_kinds(self.home), *self.cloud.kinds(earlier=earlier)]

    def sources(self) -> Sources:
        workspace = self.workspace
        cache_folder = None if workspace.sandboxed else default_cache_folder(workspace.sessions.environment())
        return Sources(workspace.sessions.http, workspace.registries, cache_folder, self._stored, workspace.sandboxed)

    def build(self, assets: Assets | None = None) -> tuple[Cluster, list[Resource]]:
        """The completed spec, and its resources. Without `assets`, files and images are where the spec says."""
        workspace, lookup, flags = self.workspace, self.cloud.lookup, self.workspace.flags
        environ = workspace.sessions.environment()
        assets = assets or Assets(self.cluster.get("assets"), flags.enabled("ImageDigest"), environ)
        sources = self.sources()
        if assets.pins_digests:
            assets.likely_digests = sources.digests_in_use
            self._look_up_images_in_use(sources)
        channel = workspace.channel(self.cluster.get("channel"))
        completed = sources.settle(assets, lambda: complete(self.cluster, lookup, assets, flags, channel))
        context = Context(completed, assets, flags, environ=environ)
        ask_for_checksums(context)
        sources.start(assets)
        refuse(provision_problems(completed, lookup, flags))
        # kOps gives Cilium its password whenever one is stored.
        names = {*needed_secrets(completed), *["ciliumpassword"] * completed.has("networking.cilium")}
        secrets = {name: read_secret(self.home, completed, name) for name in names}
        context = replace(context, secrets={name: data for name, data in secrets.items() if data is not None})
        informed = self.context = self.cloud.inform(context)
        return completed, sources.settle(assets, lambda: self._resources(informed))

    def _look_up_images_in_use(self, sources: Sources) -> None:
        """The builders would ask in two rounds. No registry is asked that the spec has left or does not depend on."""
        if all(each.get("assets") == self.cluster.get("assets") for each in self.earlier):
            written = str([self.cluster.spec, self.cluster.objects, *(group.spec for group in self.cluster.groups)])
            for image, digest in sources.digests_in_use.items():
                if digest not in written:
                    sources.registries.digests.start(image)

    def _resources(self, context: Context) -> list[Resource]:
        nodes = node_resources(context, self.cloud.addresses(context))
        files = [*pki_resources(context), *nodes.resources, *addon_resources(context, nodes.boot_scripts)]
        # No instance boots before what it reads is stored.
        stored = tuple(file.key for file in files if not file.group)
        in_cloud = self.cloud.resources(context, nodes.user_data)
        waiting = (replace(item, after=item.after + stored) if item.group else item for item in in_cloud)
        return list(in_telling_order(context.cluster, [*files, *waiting]))

    def _stored(self, *prefixes: str) -> Iterable[bytes]:
        paths = (path for prefix in prefixes for path in self.home.paths(prefix))
        return self.home.read_all(path for path in paths if not path.startswith(OWN_FILES)).values()
