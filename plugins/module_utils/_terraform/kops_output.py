"""The output of a real kops: reading it, and holding parts of it back."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from .._common import yaml_text
from .._model.gce_names import dashed
from .._spec.cluster import Cluster
from .._store.formats import JSON, TEXT, Format
from .files import BOOT_SCRIPT, HCL, HOLDS, MAIN, OutputFile, outline
from .hcl import Expression, block, label
from .layout import HEADER, has_provider_settings

_DOCUMENTS = Format(yaml_text.load_all, yaml_text.dump_all)
# By kops's kind of task, the block of something whose address nodes may have to know.
_ADDRESSED = {"NetworkLoadBalancer": "aws_lb", "ClassicLoadBalancer": "aws_elb", "Address": "google_compute_address"}


def awaited_addresses(made: Iterable[tuple[str, str]], cluster: Cluster) -> list[str]:
    """`made` holds the kind and the name of each task that kops would create. AWS wants a gateway before a balancer."""
    found = [
        f"{_ADDRESSED[kind]}.{label(name)}" for kind, name in made if kind in _ADDRESSED and name.startswith("api")
    ]
    needs_gateway = found and cluster.cloud == "aws" and not cluster.shares_network
    return sorted([*found, f"aws_internet_gateway.{label(cluster.name)}"] if needs_gateway else found)


def _format_of(name: str) -> Format:
    """A plan can hide secrets only in content that it can take apart."""
    if name.endswith(("_policy", "_event_pattern")):
        return JSON
    if name.endswith(("_user_data", "_user-data", "_startup-script")) or "_nodeupscript-" in name:
        return BOOT_SCRIPT
    return TEXT if name.endswith(("_public_key", "_ssh-keys")) else _DOCUMENTS


def read_output(folder: Path, cluster: Cluster) -> dict[str, OutputFile]:
    files = {MAIN: OutputFile((folder / MAIN).read_text(encoding="utf-8"), HCL, has_provider_settings(cluster))}
    for path in sorted(folder.glob("data/*")):
        data, file_format = path.read_bytes(), _format_of(path.name)
        files[f"data/{path.name}"] = OutputFile(file_format.parse(data), file_format, private=True, kept=data)
    return files


def holding_back(files: Mapping[str, OutputFile], cluster: Cluster, groups: Collection[str]) -> dict[str, OutputFile]:
    """An override file, which has Terraform leave alone what these groups boot from."""
    names = [
        name
        for group in groups
        for name in (
            f"aws_launch_template.{label(f'{group}.{cluster.name}')}",
            f"google_compute_instance_template.{label(dashed(f'{group}-{cluster.name}'))}",
            f"aws_s3_object.{label(f'nodeupconfig-{group}')}",
            f"aws_s3_object.{label(f'nodeupscript-{group}')}",
            f"google_storage_bucket_object.{label(f'nodeupconfig-{group}')}",
        )
    ]
    blocks = [
        block('resource "{}" "{}"'.format(*name.split(".")), {"lifecycle": {"ignore_changes": Expression("all")}})
        for name in sorted(outline(files[MAIN].content).keys() & names)
    ]
    return {HOLDS: OutputFile("\n".join([HEADER.format(cluster.name), *blocks]), HCL)} if blocks else {}
