"""What Terraform is to take over, and to let go of, when a cluster's output changes."""

from __future__ import annotations

from ..._plan.values import Key
from ..._store.ownership import Ownership
from ..._terraform.module import Module


def next_ownership(former: Ownership | None, module: Module) -> Ownership:
    evidence, before = module.evidence, former or Ownership()
    managed = {address: block.owner for address, block in sorted(module.blocks.items())}
    # Otherwise, what exists came from kOps's output, and is in a state already.
    knows_state = evidence.was_direct or bool(before.managed)
    existing = (address for address, block in module.blocks.items() if block.identity and knows_state)
    imported = [address for address in existing if address in before.imported or address not in before.managed]

    dropped = {address: key for address, key in before.managed.items() if address not in managed}
    released = {address for address, key in dropped.items() if _must_stay(module, key)}
    released.update(address for address in before.released if address not in managed)
    known = {key for address, key in dropped.items() if address not in released}.union(before.leaving)
    # Terraform replaces some things under a new name, such as Google's templates.
    deleted = (change.key for change in evidence.plan.changes if change.action == "delete")
    leaving = [key for key in deleted if key in known or not knows_state]
    return Ownership(managed, sorted(imported), sorted(released), sorted(leaving), evidence.was_direct)


def _must_stay(module: Module, key: Key) -> bool:
    """What the spec hands to others, or what a direct apply would keep, leaves the state and is not destroyed."""
    evidence = module.evidence
    if key in evidence.wanted:
        return key in evidence.found and not module.manages(key)
    translation = module.dialect.translations.get(key.kind)
    is_kept = any(kept == key for kept, _reason in evidence.plan.kept)
    return is_kept and not (translation and translation.goes_when_unwanted)
