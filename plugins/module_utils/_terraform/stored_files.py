"""The generated files of the state store, as objects that Terraform uploads."""

from __future__ import annotations

import graphlib
import re
from collections.abc import Iterator, Mapping

from .._common.data import Json
from .._common.errors import Problem, Refused
from .._plan.plan import resolved
from .._plan.resource import Resource
from .._plan.values import Key
from .._spec.cluster import Cluster
from .._store.cluster_folder import ClusterFolder
from .._store.files import FILE
from .._store.kinds import file_outputs
from .._store.store import bucket_and_key
from .evidence import Evidence
from .files import OutputFile
from .hcl import Expression, label
from .module import Module

# What kOps calls the task that writes each file. The first pattern that fits counts.
_NAMES = (
    (r"igconfig/[^/]+/([^/]+)/(nodeupconfig|nodeupscript)\.\w+", r"\2-\1"),
    (r"manifests/etcd/(.+)\.yaml", r"manifests-etcdmanager-\1"),
    (r"manifests/(\w+)/(.+)\.yaml", r"manifests-\1-\2"),
    (r".*/openid/v1/jwks|openid/v1/jwks", "keys.json"),
    (r".*\.well-known/openid-configuration", "discovery.json"),
)
_CHANNEL = "addons/bootstrap-channel.yaml"


def file_contents(evidence: Evidence, with_digests: bool) -> dict[Key, OutputFile]:
    """With `with_digests`, it also notes each file's digests, which other files and boot scripts hold."""
    plan = evidence.plan
    files = {key for key in evidence.wanted if key.kind == FILE}
    contents = {}
    for key in graphlib.TopologicalSorter({key: plan.needs[key] & files for key in sorted(files)}).static_order():
        file, stored = resolved(evidence.wanted[key], evidence.outputs), evidence.found.get(key)
        stays = stored and (key in evidence.held or key in evidence.overridden)
        file_format, content = file.settings["format"], file.fields["content"]
        if stored and stays:
            content = file_format.parse(stored.outputs["data"])
        kept = stored.outputs["data"] if stored and (stays or not plan.kinds[FILE].compare(file, stored)) else None
        contents[key] = OutputFile(content, file_format, private=True, kept=kept)
        if with_digests or kept is not None:
            evidence.outputs[key] = file_outputs(contents[key].data)
    return contents


def add_stored_files(module: Module, home: ClusterFolder, contents: Mapping[Key, OutputFile]) -> None:
    special = dict(_special_names(module.cluster, home, contents))
    for key in sorted(filter(module.manages, contents), key=lambda key: ("://" in key.name, key)):
        file, url = module.evidence.wanted[key], home.url(key.name)
        if not url.startswith(("s3://", "gs://")):
            remedy = "use an s3:// or gs:// bucket, or set the feature flag -TerraformManagedFiles"
            raise Refused([Problem("state_store", f"Terraform cannot write {url}; {remedy}")])
        settings = home.stores.of(url).upload_settings(url, file.settings["public"])
        add = _add_s3_object if url.startswith("s3://") else _add_google_object
        add(module, file, special.get(url) or _name(key.name), url, contents[key], settings)


def _name(location: str) -> str:
    matches = ((re.fullmatch(pattern, location), name) for pattern, name in _NAMES)
    return next((match.expand(name) for match, name in matches if match), location)


def _special_names(
    cluster: Cluster, home: ClusterFolder, contents: Mapping[Key, OutputFile]
) -> Iterator[tuple[str, str]]:
    """By URL, those that do not follow from the location."""
    yield home.url(_CHANNEL), f"{cluster.name}-addons-bootstrap"
    for addon in contents[Key(FILE, _CHANNEL)].content["spec"]["addons"]:
        name = "-".join(filter(None, [cluster.name, "addons", addon["name"], addon.get("id")]))
        yield home.url(f"addons/{addon['manifest']}"), name
    for etcd in cluster.etcd_clusters:
        url = f"{etcd['backups']['backupStore'].rstrip('/')}/control/etcd-cluster-spec"
        yield url, f"etcd-cluster-spec-{etcd['name']}"


def _add_s3_object(module: Module, file: Resource, name: str, url: str, content: OutputFile, settings: Json) -> None:
    bucket, key = bucket_and_key(url)
    provider = module.file_providers.setdefault("aws", {"region": settings["region"]})
    arguments = {
        "provider": Expression("aws.files"),
        # kOps fails on buckets in different regions. Version 6 of the provider takes one for each resource.
        "region": settings["region"] if settings["region"] != provider["region"] else None,
        "bucket": bucket,
        "key": key,
        "content": module.read("aws_s3_object", name, "content", content),
        "acl": settings["ACL"],
        "server_side_encryption": settings["ServerSideEncryption"],
    }
    module.add(file, "aws_s3_object", name, arguments, f"{bucket}/{key}" if module.found(file) else None)


def _add_google_object(
    module: Module, file: Resource, name: str, url: str, content: OutputFile, settings: Json
) -> None:
    """The provider cannot import objects, so it uploads an existing one again."""
    bucket, key = bucket_and_key(url)
    module.file_providers.setdefault("google", {})
    place = {"provider": Expression("google.files"), "bucket": bucket}
    source = module.path_of("google_storage_bucket_object", name, "content", content)
    module.add(file, "google_storage_bucket_object", name, place | {"name": key, "source": source})
    if settings.get("acl"):
        access = {
            "object": Expression(f"google_storage_bucket_object.{label(name)}.output_name"),
            "role_entity": [f"{entry['role']}:{entry['entity']}" for entry in settings["acl"]],
        }
        module.add(file, "google_storage_object_acl", name, place | access)
