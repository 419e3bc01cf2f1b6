"""A finished module as the text of its `.tf` files."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from .._common.data import Json
from .._common.errors import Problem, refuse
from .._release.terraform import OLDEST_PROVIDERS, OLDEST_TERRAFORM
from .._spec.cluster import Cluster
from .._store.ownership import Ownership
from .files import HCL, IMPORTS, MAIN, OutputFile
from .hcl import IDENTIFIER, Expression, Map, block, inline
from .module import Module

HEADER = "# Written by kopsible.kops for the cluster {}. The next run replaces this file.\n"


def output_files(module: Module, record: Ownership) -> dict[str, OutputFile]:
    """By path."""
    header = HEADER.format(module.cluster.name)
    parts = [
        *_outputs(module),
        *_providers(module),
        *_resources(module),
        *_removals(record.released),
        _requirements(module),
    ]
    files = {MAIN: OutputFile("\n".join([header, *parts]), HCL, private=has_provider_settings(module.cluster))}
    imports = [
        block("import", {"to": Expression(address), "id": identity})
        for address in record.imported
        if address in module.blocks and (identity := module.blocks[address].identity)
    ]
    if imports:
        files[IMPORTS] = OutputFile("\n".join([header, *imports]), HCL)
    return files | module.files


def has_provider_settings(cluster: Cluster) -> bool:
    """They may be credentials."""
    return any(cluster.get("target.terraform", {}).values())


def _outputs(module: Module) -> Iterator[str]:
    values = {
        name: sorted(value, key=inline) if isinstance(value, set) else value
        for name, value in sorted(module.outputs.items())
    }
    yield block("locals", values)
    yield from (block(f'output "{name}"', {"value": value}) for name, value in values.items())


def _extra_arguments(module: Module, field: str) -> Json:
    path = f"target.terraform.{field}"
    arguments: Json = module.cluster.get(path, {})
    message = "is no name of a provider's argument; use letters, digits and underscores"
    refuse(Problem(f"spec.{path}.{name}", message) for name in arguments if not IDENTIFIER.fullmatch(name))
    return dict(sorted(arguments.items()))


def _providers(module: Module) -> Iterator[str]:
    own = module.dialect.provider_arguments(module.evidence.context)
    yield block(f'provider "{module.dialect.provider}"', own | _extra_arguments(module, "providerExtraConfig"))
    for name, arguments in sorted(module.file_providers.items()):
        extra = _extra_arguments(module, "filesProviderExtraConfig")
        yield block(f'provider "{name}"', {"alias": "files", **arguments, **extra})


def _resources(module: Module) -> Iterator[str]:
    for _address, each in sorted(module.blocks.items()):
        yield block(f'resource "{each.type}" "{each.label}"', each.arguments)
    for (source_type, name), arguments in sorted(module.data_sources.items()):
        yield block(f'data "{source_type}" "{name}"', arguments)


def _removals(released: Collection[str]) -> Iterator[str]:
    for address in sorted(released):
        yield block("removed", {"from": Expression(address), "lifecycle": {"destroy": False}})


def _requirements(module: Module) -> str:
    def required(name: str) -> Map:
        aliases = {"configuration_aliases": [Expression(f"{name}.files")]} if name in module.file_providers else {}
        return Map({"source": f"hashicorp/{name}", "version": OLDEST_PROVIDERS[name], **aliases})

    providers = {name: required(name) for name in sorted({module.dialect.provider, *module.file_providers})}
    return block("terraform", {"required_version": OLDEST_TERRAFORM, "required_providers": providers})
