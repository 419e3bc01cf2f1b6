"""What kops can be handed."""

from __future__ import annotations

from .converge import KopsConvergence
from .delete import with_cloud_deletion
from .roll import roll
from .session import api_url
from .status import watch_health


class KopsEngine:
    convergence = KopsConvergence
    with_cloud_deletion = staticmethod(with_cloud_deletion)
    roll = staticmethod(roll)
    watch_health = staticmethod(watch_health)
    api_url = staticmethod(api_url)
