"""A Terraform module as it is put together, and what a cloud says to have its resources translated."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._common.data import Json
from .._common.errors import Problem, Refused
from .._model.context import Context
from .._plan.diff import Difference
from .._plan.resource import Found, Resource
from .._plan.values import Key, Ref, resolve
from .._store.formats import JSON
from .evidence import Evidence
from .files import BOOT_SCRIPT, OutputFile
from .hcl import Expression, inline, label


@dataclass(frozen=True)
class Translation:
    """How one kind of wanted resource reads in Terraform. Its functions see the references unresolved."""

    type: str
    # None for a resource that has no block. It may add further blocks and outputs to the module.
    arguments: Callable[[Module, Resource], Json | None]
    # kOps's name for it, from which the block's label is made.
    name: Callable[[Module, Resource], str] = lambda module, resource: resource.name
    # The attribute by which others refer to it.
    attribute: str = "id"
    # What the provider calls an existing one. By default, that is also how others refer to one without a block.
    identity: Callable[[Module, Resource, Found], str] = lambda module, resource, found: str(found.outputs["id"])
    literal: Callable[[Module, Resource, Found], str] | None = None
    # A direct apply keeps some things until a roll. Out of the state, one that grants access would stay for good.
    goes_when_unwanted: bool = False


@dataclass(frozen=True)
class Dialect:
    provider: str
    provider_arguments: Callable[[Context], Json]
    # By kind. None for those that kOps leaves out of Terraform.
    translations: Mapping[str, Translation | None]
    # Adds what belongs to no single resource.
    finish: Callable[[Module], None]
    # Whether something that exists bears the marks of a direct apply.
    shows_direct_apply: Callable[[Key, Found], bool]
    # Whether a difference from the wanted resource is only Terraform's way of making it.
    differs_by_design: Callable[[Key, Difference], bool]


@dataclass
class Block:
    # The resource that it stands for, or for a part of.
    owner: Key
    type: str
    label: str
    arguments: Json
    # For an `import` block. None if it does not exist, or if the provider cannot import it.
    identity: str | None = None

    @property
    def address(self) -> str:
        return f"{self.type}.{self.label}"


@dataclass
class Module:
    dialect: Dialect
    evidence: Evidence
    blocks: dict[str, Block] = field(default_factory=dict)
    # By type and label.
    data_sources: dict[tuple[str, str], Json] = field(default_factory=dict)
    # Each is a local too.
    outputs: Json = field(default_factory=dict)
    files: dict[str, OutputFile] = field(default_factory=dict)
    # By provider, the arguments of the one that writes to the state store.
    file_providers: dict[str, Json] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    # The resources that have a block.
    owners: set[Key] = field(default_factory=set)
    # The generated files of the state store that keep their bytes.
    unchanged_files: set[Key] = field(default_factory=set)
    # The blocks that must be applied before the output can be complete.
    awaited: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.cluster = self.evidence.context.cluster
        self.changing = {change.key for change in self.evidence.plan.changes}

    def value(self, value: Any) -> Any:
        """With the present values in place of its references, for text that Terraform does not evaluate."""
        return resolve(value, self.evidence.outputs)

    def found(self, resource: Resource) -> Found | None:
        return self.evidence.found.get(resource.key)

    def manages(self, key: Key) -> bool:
        evidence = self.evidence
        waits_to_be_made = key in evidence.held and key not in evidence.found
        return not (evidence.wanted[key].shared or key in evidence.overridden or waits_to_be_made)

    def address(self, key: Key) -> str:
        translation = self._translation(key)
        return f"{translation.type}.{label(translation.name(self, self.evidence.wanted[key]))}"

    def _translation(self, key: Key) -> Translation:
        if (translation := self.dialect.translations[key.kind]) is None:
            raise LookupError(f"nothing in Terraform can refer to {key}")
        return translation

    def link(self, target: Ref | Key, attribute: str | None = None) -> Expression | str:
        """An expression for what the module makes, and the present value for what is somebody else's."""
        key = target.key if isinstance(target, Ref) else target
        translation = self._translation(key)
        if self.manages(key):
            return Expression(f"{self.address(key)}.{attribute or translation.attribute}")
        if (found := self.evidence.found.get(key)) is None:
            raise Refused([Problem(str(key), "other resources need it, but it was not found; create it first")])
        if isinstance(target, Ref) and target.output != "id" and target.output in found.outputs:
            return str(found.outputs[target.output])
        return (translation.literal or translation.identity)(self, self.evidence.wanted[key], found)

    def links(self, targets: Iterable[Ref | Key | str]) -> list[Expression | str]:
        """In a fixed order. Text stays as it is."""
        return sorted({each if isinstance(each, str) else self.link(each) for each in targets}, key=inline)

    def add(self, owner: Resource, block_type: str, name: str, arguments: Json, identity: str | None = None) -> None:
        block = Block(owner.key, block_type, label(name), arguments, identity)
        if (rival := self.blocks.setdefault(block.address, block)) is not block:
            message = f"Terraform would know both it and {rival.owner} as {block.address}; rename one of them"
            raise Refused([Problem(str(owner.key), message)])
        self.owners.add(owner.key)

    def output(self, name: str, value: Any) -> None:
        self.outputs[label(name)] = value

    def output_items(self, name: str, items: Iterable[Expression | str]) -> None:
        self.outputs.setdefault(label(name), set()).update(items)

    def path_of(self, block_type: str, name: str, argument: str, file: OutputFile) -> Expression:
        """Adds a data file, under the name that kOps gives it."""
        path = "data/" + re.sub(r"[^\w.-]", "_", f"{block_type}_{name}_{argument}")
        self.files[path] = file
        return Expression(f'"${{path.module}}/{path}"')

    def read(self, block_type: str, name: str, argument: str, file: OutputFile, reader: str = "file") -> Expression:
        return Expression(f"{reader}({self.path_of(block_type, name, argument, file).text})")

    def document(self, block_type: str, name: str, argument: str, content: Json) -> Expression:
        return self.read(block_type, name, argument, OutputFile(content, JSON))

    def boot_script(self, template: Resource, script: Any, former: bytes | None) -> OutputFile:
        """`former` is the one that the template has now."""
        text = self.value(script)
        if former:
            former_text = former.decode(errors="replace")
            if template.key in self.evidence.held or BOOT_SCRIPT.meaning(former_text) == BOOT_SCRIPT.meaning(text):
                return OutputFile(former_text, BOOT_SCRIPT, private=True, kept=former)
        return OutputFile(text, BOOT_SCRIPT, private=True)

    def writes_beyond_kops(self, setting: str) -> bool:
        """For a setting that kOps's output lacks. A state that came from there lacks it too, and would change."""
        if not self.evidence.was_direct:
            self.warnings.append(f"{setting} has no effect, as kOps's Terraform output leaves it out.")
        return self.evidence.was_direct

    def translate(self, resource: Resource) -> None:
        translation = self.dialect.translations[resource.kind]
        if translation is None or not self.manages(resource.key):
            return
        if (arguments := translation.arguments(self, resource)) is None:
            return
        if resource.key in self.evidence.held:
            arguments["lifecycle"] = arguments.get("lifecycle", {}) | {"ignore_changes": Expression("all")}
        found = self.found(resource)
        identity = translation.identity(self, resource, found) if found else None
        self.add(resource, translation.type, translation.name(self, resource), arguments, identity)
