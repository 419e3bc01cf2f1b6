"""What `kops_sandbox` can set."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Settings:
    buckets: list[str] = field(default_factory=list)
    kubernetes: bool = False
    addons: bool = False
    boot_time: float = 0
    pod_stop_time: float = 0
