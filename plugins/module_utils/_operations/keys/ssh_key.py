"""The use case of `kops_ssh_key`."""

from __future__ import annotations

from dataclasses import dataclass

from ..._common.data import Json
from ..._common.errors import Problem, Refused
from ..._pki.ssh import fingerprint
from ..._plan.resource import Found, Resource
from ..._store.stored import SSH_KEY, ssh_key_files, ssh_key_folder
from ..access import Access
from ..transaction import Proposal
from .change import KeyFiles, KeysTask, change_keys, proposal

_ONE_KEY_ONLY = ("aws", "openstack")


@dataclass(frozen=True, kw_only=True)
class SshKeyTask(KeysTask):
    public_key: str
    exclusive: bool


def manage_ssh_key(task: SshKeyTask) -> Json:
    key = task.public_key.strip()
    if "\n" in key:
        raise Refused([Problem("public_key", "has several lines; give one public key, such as id_ed25519.pub")])
    try:
        name = fingerprint(key)
    except ValueError as error:
        raise Refused([Problem("public_key", str(error))]) from None
    return change_keys(task, lambda access: _propose(access, task, name, key)) | {"fingerprint": name}


def _propose(access: Access, task: SshKeyTask, name: str, key: str) -> Proposal:
    cluster, folder = access.cluster, access.folder
    present, own = task.state == "present", name.replace(":", "")
    found = []
    for location, data in folder.read_all(ssh_key_files(folder, cluster)).items():
        file = location.rpartition("/")[2]
        owned = file == own or (present and task.exclusive)
        found.append(Found(file, {"public_key": data.decode().strip()}, {"locations": [location]}, owned))
    if present and cluster.cloud in _ONE_KEY_ONLY and not all(each.owned for each in found):
        cause = f"instances on {cluster.cloud} take one SSH key, and another one is stored"
        raise Refused([Problem("exclusive", f"{cause}; set it to true to replace that key")])
    # Another comment makes no other key.
    text = next((each.fields["public_key"] for each in found if each.name == own), key)
    settings = {"location": ssh_key_folder(folder, cluster) + own, "data": f"{key}\n".encode()}
    plan = KeyFiles(SSH_KEY, folder, found).plan(
        [Resource(SSH_KEY, own, {"public_key": text}, settings)] if present else []
    )
    groups = cluster.groups
    if plan.changes and access.is_provisioned and cluster.cloud in _ONE_KEY_ONLY and cluster.has("sshKeyName"):
        warning = "spec.sshKeyName decides which key instances get, so the stored key does not reach them."
        plan, groups = plan.adding(warnings=[warning]), ()
    return proposal(access, plan, {group.name: ["the SSH keys changed"] for group in groups}, {})
