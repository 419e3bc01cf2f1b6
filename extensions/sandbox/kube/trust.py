"""What a node took from the cluster's CA when it booted. It keeps that, whatever is stored later."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field
from typing import cast

from cryptography.hazmat.primitives.asymmetric.types import CertificateIssuerPrivateKeyTypes
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from cryptography.x509 import Certificate, load_pem_x509_certificate, load_pem_x509_certificates

from ..certificates import Authority
from .boot import Json, parse

KEYSET = "pki/private/kubernetes-ca/keyset.yaml"
_CA = "kubernetes-ca"


@dataclass(frozen=True)
class Trust:
    # Of the keypair that signs its certificates.
    keypair_id: str
    signer: Authority = field(compare=False)
    trusted: frozenset[Certificate]

    def talks_to(self, other: Trust) -> bool:
        return other.signer.certificate in self.trusted and self.signer.certificate in other.trusted


def read_trust(keyset: bytes, config: Json, authorities: str = "") -> Trust:
    """What the node's config and boot script leave open is as the keyset has it now."""
    spec = parse(keyset)["spec"]
    keys = {str(key["id"]): key for key in spec["keys"]}
    current = {name: key for name, key in keys.items() if not key.get("distrustTimestamp")}
    keypair_id = str(config.get("KeypairIDs", {}).get(_CA) or spec.get("primaryId") or max(current, key=int))
    public, private = (base64.b64decode(keys[keypair_id][part]) for part in ("publicMaterial", "privateMaterial"))
    key = load_pem_private_key(private, None, unsafe_skip_rsa_key_validation=True)
    signer = Authority(load_pem_x509_certificate(public), cast(CertificateIssuerPrivateKeyTypes, key))
    told = config.get("CAs", {}).get(_CA, authorities).encode()
    bundle = told or b"\n".join(base64.b64decode(item.get("publicMaterial", "")) for item in current.values())
    return Trust(keypair_id, signer, frozenset(load_pem_x509_certificates(bundle)))
