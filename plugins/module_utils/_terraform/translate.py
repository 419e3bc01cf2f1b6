"""From the wanted resources to a Terraform module."""

from __future__ import annotations

from .._pki.kinds import KEYSET, SECRET
from .._plan.values import references
from .._store.cluster_folder import ClusterFolder
from .._store.files import FILE
from .._store.kinds import SPEC
from .evidence import Evidence
from .module import Dialect, Module
from .stored_files import add_stored_files, file_contents

NOT_IN_CLOUD = (SPEC, FILE, KEYSET, SECRET)


def translated(dialect: Dialect, evidence: Evidence, home: ClusterFolder, uploads: bool) -> Module:
    """With `uploads`, Terraform also writes the generated files of the state store."""
    module = Module(dialect, evidence)
    _settle_addresses(module)
    has_keys = all(evidence.outputs[key] for key in evidence.wanted if key.kind == KEYSET)
    contents = file_contents(evidence, with_digests=has_keys)
    module.unchanged_files = {key for key, file in contents.items() if file.kept is not None}
    if uploads:
        add_stored_files(module, home, contents)
    for resource in evidence.wanted.values():
        if resource.kind not in NOT_IN_CLOUD:
            module.translate(resource)
    module.output("cluster_name", module.cluster.name)
    module.output("region", evidence.context.region)
    dialect.finish(module)
    return module


def _settle_addresses(module: Module) -> None:
    """What nodes boot from is text, so it cannot hold an address that Terraform has yet to learn.

    As in kOps, it goes without. An address that is about to change stays until it has.
    """
    evidence = module.evidence
    texts = [each.fields for each in evidence.wanted.values() if each.kind == FILE]
    texts += (each.settings for each in evidence.wanted.values() if each.rolls)
    for ref in set(references(texts)):
        if ref.kind not in NOT_IN_CLOUD and ref.output not in evidence.plan.outputs[ref.key]:
            found = evidence.found.get(ref.key)
            value = (found.outputs if found else {}).get(ref.output, [] if ref.many else "")
            evidence.outputs[ref.key] = evidence.outputs[ref.key] | {ref.output: value}
            if module.manages(ref.key):
                # No expression leads Terraform to what must only be there first, such as an internet gateway.
                earlier = (key for key in evidence.wanted[ref.key].after if key in evidence.wanted)
                module.awaited.update(map(module.address, filter(module.manages, [ref.key, *earlier])))
