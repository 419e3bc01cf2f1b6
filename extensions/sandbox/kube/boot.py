"""What nodeup would read on a machine: its boot script's settings, and the files in the state store."""

from __future__ import annotations

import base64
import email
import functools
import gzip
import hashlib
import re
from dataclasses import dataclass
from typing import Any

import yaml

Json = dict[str, Any]
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_ROLE_FOLDERS = {"ControlPlane": "control-plane", "APIServer": "apiserver", "Node": "node"}


@dataclass(frozen=True)
class Boot:
    cluster: str
    group: str
    role: str
    # Workers have none: they ask the control plane.
    config_base: str
    config_hash: str
    # The certificates that a worker trusts. Other nodes have them in their config.
    authorities: str = ""

    @property
    def config_path(self) -> str:
        return f"igconfig/{_ROLE_FOLDERS[self.role]}/{self.group}/nodeupconfig.yaml"

    @property
    def serves_api(self) -> bool:
        return self.role != "Node"

    def fits(self, config: bytes) -> bool:
        return hash_of(config) == self.config_hash


def hash_of(config: bytes) -> str:
    return base64.b64encode(hashlib.sha256(config).digest()).decode()


def parse(text: str | bytes) -> Any:
    return yaml.load(text, _LOADER)


def parse_all(text: bytes) -> list[Json]:
    return [document for document in yaml.load_all(text, _LOADER) if document]


def _script(user_data: bytes) -> str:
    data = gzip.decompress(user_data) if user_data.startswith(b"\x1f\x8b") else user_data
    if data.startswith((b"Content-Type:", b"MIME-Version:")):
        parts = [part.get_payload(decode=True) for part in email.message_from_bytes(data).walk()]
        data = next((part for part in parts if isinstance(part, bytes) and b"NODEUP_URL" in part), b"")
    return data.decode(errors="replace")


def _settings(script: str) -> Any:
    if plain := re.search(r"kube_env\.yaml[^\n]*<<-? ?'?(\w+)'?[^\n]*\n(.*?)\n\1$", script, re.S | re.M):
        return parse(plain[2])
    packed = re.search(r"(H4sI[A-Za-z0-9+/=]+).*kube_env\.yaml", script)
    return packed and parse(gzip.decompress(base64.b64decode(packed[1])))


@functools.lru_cache(maxsize=4096)
def read_boot(user_data: bytes) -> Boot | None:
    """None for a machine that is not meant to be a node, such as a bastion."""
    try:
        settings = _settings(_script(user_data))
    except (OSError, EOFError, ValueError, yaml.YAMLError):
        return None
    if not isinstance(settings, dict) or settings.get("InstanceGroupRole") not in _ROLE_FOLDERS:
        return None
    names = ("ClusterName", "InstanceGroupName", "InstanceGroupRole", "ConfigBase", "NodeupConfigHash")
    authorities = settings.get("ConfigServer", {}).get("CACertificates", "")
    return Boot(*[*(settings.get(name, "") for name in names), authorities])
