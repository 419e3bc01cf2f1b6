"""The releases of kOps that the built-in engine can apply a cluster as."""

from __future__ import annotations

from .kops_1_36 import KOPS_1_36_0, KOPS_1_36_1, KOPS_1_36_2

RELEASES = {release.version: release for release in (KOPS_1_36_0, KOPS_1_36_1, KOPS_1_36_2)}
# What a new cluster gets.
NEWEST = KOPS_1_36_2
