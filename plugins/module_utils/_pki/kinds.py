"""Keysets and secrets in a plan. Each is made once; a converge never replaces or removes one."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from .._common.concurrency import background, parallel
from .._common.data import Json
from .._plan.resource import Found, Kind, Resource, Scope
from . import certificates
from .keyset import Keyset
from .layout import KEYS
from .secret import new_token, render_secret

if TYPE_CHECKING:
    from .._store.cluster_folder import ClusterFolder

KEYSET, SECRET = "keyset", "secret"
SERVICE_ACCOUNT = "service-account"
# A keyset's outputs. Only the one for service accounts has the last two.
PRIMARY_ID, CERTIFICATES, PUBLIC_KEYS, WEB_KEYS = "id", "certificates", "public_keys", "web_keys"


def read_first(folder: ClusterFolder, locations: Sequence[str]) -> tuple[str, bytes] | None:
    """The first of these files that exists, with its content."""
    for location in locations:
        if (data := folder.read(location)) is not None:
            return location, data
    return None


class _MadeOnce(Kind):
    """One that is found in a former place is copied to its proper one."""

    def __init__(self, folder: ClusterFolder) -> None:
        self._folder = folder

    @abstractmethod
    def _generate(self, resource: Resource) -> bytes: ...

    def _outputs(self, name: str, data: bytes) -> Json:
        return {}

    def _copy(self, name: str, data: bytes) -> bytes:
        return data

    def observe(self, scope: Scope) -> Iterable[Found]:
        return filter(None, parallel(self._find, scope.wanted(self.name)))

    def _find(self, resource: Resource) -> Found | None:
        if not (stored := read_first(self._folder, resource.settings["locations"])):
            return None
        location, data = stored
        return Found(resource.name, {"location": location}, self._outputs(resource.name, data), owned=False)

    def create(self, resource: Resource) -> Json:
        # The write is conditional on the file being absent, as it was when it was read.
        data = self._generate(resource)
        self._folder.write(resource.fields["location"], data)
        return self._outputs(resource.name, data)

    def update(self, resource: Resource, found: Found, changed: Collection[str]) -> None:
        data = self._folder.read(found.fields["location"]) or b""
        self._folder.write(resource.fields["location"], self._copy(resource.name, data))

    def delete(self, found: Found) -> None:
        raise NotImplementedError(f"a {self.name} goes only with the cluster's folder")


class Secrets(_MadeOnce):
    name = SECRET

    def _find(self, resource: Resource) -> Found | None:
        # The listing is proof enough, and saves a call for each.
        if resource.fields["location"] in self._folder.entries:
            return Found(resource.name, resource.fields, owned=False)
        return super()._find(resource)

    def _generate(self, resource: Resource) -> bytes:
        return render_secret(new_token())


class Keysets(_MadeOnce):
    name = KEYSET

    def observe(self, scope: Scope) -> Iterable[Found]:
        stored = [path for path in self._folder.paths(f"{KEYS}/private/") if path.endswith("/keyset.yaml")]
        background(lambda: self._folder.read_all(stored))  # while the wanted ones are worked out
        return super().observe(scope)

    def _generate(self, resource: Resource) -> bytes:
        ca = certificates.create_ca(resource.name, key_size=resource.settings["key_size"])
        return Keyset(resource.name).added(ca.certificate, ca.private_key).render()

    def _copy(self, name: str, data: bytes) -> bytes:
        return Keyset.parse(name, data).render()

    def _outputs(self, name: str, data: bytes) -> Json:
        keyset = Keyset.parse(name, data)
        keyset.check_can_sign()
        outputs: Json = {PRIMARY_ID: keyset.primary_id, CERTIFICATES: keyset.bundle}
        if name == SERVICE_ACCOUNT:
            trusted = [item.certificate for item in keyset.trusted]
            outputs[PUBLIC_KEYS] = "".join(map(certificates.public_key_pem, trusted))
            # kOps publishes only the keys that bear this name, which leaves out the one from before the rename.
            published = [pem for pem in trusted if certificates.facts(pem).common_name == SERVICE_ACCOUNT]
            outputs[WEB_KEYS] = sorted(map(certificates.json_web_key, published), key=lambda key: key["kid"])
        return outputs
