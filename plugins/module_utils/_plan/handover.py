"""What the spec has given to somebody else. It is never deleted, and neither is what it needs in order to work."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field

from .values import Key


@dataclass
class Handover:
    # What the cluster made and the spec now leaves to others, with the reason.
    given: dict[Key, str] = field(default_factory=dict)
    # What was always somebody else's. It may still rely on something of the cluster's.
    borrowed: list[Key] = field(default_factory=list)
    # For any resource: what it cannot work without.
    needs: dict[Key, list[Key]] = field(default_factory=dict)

    def spared(self) -> dict[Key, str]:
        """All that stays because of it, with the reason."""
        reasons = dict(self.given)
        pending = deque([*self.given, *self.borrowed])
        while pending:
            user = pending.popleft()
            for needed in self.needs.get(user, ()):
                if needed not in reasons:
                    reasons[needed] = f"{user} stays and needs it"
                    pending.append(needed)
        return reasons


def named_in(field_name: str) -> str:
    return f"the spec hands it over by naming it in {field_name}"


LEFT_BY_EGRESS = "the spec hands it over with egress: External"
