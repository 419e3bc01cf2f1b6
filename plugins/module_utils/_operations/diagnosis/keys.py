"""Findings about keys and certificates."""

from __future__ import annotations

import datetime
from collections.abc import Iterator

from ..._common.concurrency import parallel
from ..._common.errors import CloudError, KopsError
from ..._pki.certificates import facts
from ..._pki.keyset import Keyset
from ..._pki.kinds import SERVICE_ACCOUNT
from ..._pki.resources import keyset_names, read_keyset
from .examination import Examination
from .finding import Cause, Finding


def of_keysets(exam: Examination) -> Iterator[Finding]:
    lost: dict[str, str] = {}

    def read(name: str) -> Keyset | None:
        try:
            keyset = read_keyset(exam.access.home, exam.cluster, name)
        except CloudError:
            raise
        except KopsError as damage:
            lost[name] = str(damage)
            return None
        if keyset is None:
            lost[name] = f"The keyset {name} is not in the state store."
        return keyset

    keysets = list(filter(None, parallel(read, keyset_names(exam.cluster))))
    if lost:
        remedy = "Bring back the files' earlier versions, as the role recover_store does. Replace no instance before."
        message = f"The state store has lost the keys of {', '.join(sorted(lost))}, so no new control plane can boot"
        yield Finding(Cause.KEYS_LOST, message, sorted(lost.values()), remedy)

    # Tokens are signed with that keyset's key, and nothing looks at its certificate.
    signing = (keyset for keyset in keysets if keyset.name != SERVICE_ACCOUNT and keyset.primary.certificate)
    ends = {keyset.name: facts(keyset.primary.certificate).not_after for keyset in signing}
    now = datetime.datetime.now(datetime.timezone.utc)
    if expired := {name: end for name, end in ends.items() if end < now}:
        evidence = [f"The primary certificate of {name} expired on {end:%Y-%m-%d}." for name, end in expired.items()]
        remedy = "Add a new primary keypair with kops_keypair, apply the cluster, and roll it with cloud_only."
        yield Finding(
            Cause.CERTIFICATE_EXPIRED, f"The certificate of {', '.join(expired)} has expired", evidence, remedy
        )
