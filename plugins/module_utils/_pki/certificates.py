"""Keys and X.509 certificates, as PEM text. The only file that uses the `cryptography` package."""

from __future__ import annotations

import base64
import datetime
import hashlib
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._common.data import Json

if TYPE_CHECKING:
    from cryptography import x509

KEY_SIZE = 2048
_CA_LIFETIME = datetime.timedelta(days=3650)
# A machine whose clock is behind must accept a new certificate too.
_BACKDATED = datetime.timedelta(hours=48)
_KEY_USAGES = (
    "digital_signature",
    "content_commitment",
    "key_encipherment",
    "data_encipherment",
    "key_agreement",
    "key_cert_sign",
    "crl_sign",
    "encipher_only",
    "decipher_only",
)


@dataclass(frozen=True)
class Keypair:
    certificate: str
    private_key: str = field(repr=False)


@dataclass(frozen=True)
class CertificateFacts:
    serial: int
    common_name: str
    # Kubernetes takes them for the groups.
    organizations: frozenset[str]
    subject: str
    issuer: str
    not_before: datetime.datetime
    not_after: datetime.datetime
    is_ca: bool


def new_serial() -> int:
    """Later ones are greater, which is how a keyset tells the age of its items."""
    return time.time_ns() << 32 | secrets.randbits(32)


def create_ca(
    common_name: str, private_key: str | None = None, key_size: int = KEY_SIZE, numbered: bool = False
) -> Keypair:
    """Self-signed, for the given key or a new one. A number in its name tells it from its predecessor."""
    from cryptography import x509

    key = _load_key(private_key) if private_key else _new_key(key_size)
    number = [x509.NameAttribute(x509.NameOID.SERIAL_NUMBER, str(new_serial()))] if numbered else []
    subject = x509.Name([*_name(common_name), *number])
    draft = (
        _draft(subject, key, _CA_LIFETIME, {"key_cert_sign", "crl_sign"})
        .issuer_name(subject)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )
    return _signed(draft, key, key)


def issue_client(ca: Keypair, common_name: str, groups: Sequence[str], lifetime: datetime.timedelta) -> Keypair:
    """Kubernetes takes the common name for the user."""
    from cryptography import x509

    key, signer = _new_key(KEY_SIZE), _load_certificate(ca.certificate)
    draft = (
        _draft(_name(common_name, groups), key, lifetime, {"digital_signature"})
        .issuer_name(signer.subject)
        .add_extension(x509.ExtendedKeyUsage([x509.oid.ExtendedKeyUsageOID.CLIENT_AUTH]), critical=False)
    )
    for extension in signer.extensions:
        if isinstance(extension.value, x509.SubjectKeyIdentifier):
            authority = x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(extension.value)
            draft = draft.add_extension(authority, critical=False)
    return _signed(draft, key, _load_key(ca.private_key))


def checked_keypair(certificate: str, private_key: str) -> Keypair:
    """A user's own pair, in the store's encoding. Raises ValueError if it is unreadable or does not fit together."""
    loaded, key = _load_certificate(certificate), _load_key(private_key, validate=True)
    if _der(loaded.public_key()) != _der(key.public_key()):
        raise ValueError("the private key does not belong to the certificate")
    return Keypair(_certificate_pem(loaded), _key_pem(key))


def is_issued_by(certificate: str, authority: str) -> bool:
    """By the signature, as every generation of a CA has the same name."""
    from cryptography.exceptions import InvalidSignature

    try:
        _load_certificate(certificate).verify_directly_issued_by(_load_certificate(authority))
    except (ValueError, TypeError, InvalidSignature):
        return False
    return True


def first_certificate(text: str) -> str:
    """Without what surrounds it, such as the rest of a chain. Raises ValueError if there is none."""
    return _certificate_pem(_load_certificate(text))


def facts(certificate: str) -> CertificateFacts:
    from cryptography import x509

    loaded = _load_certificate(certificate)
    names = loaded.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    organizations = loaded.subject.get_attributes_for_oid(x509.NameOID.ORGANIZATION_NAME)
    return CertificateFacts(
        serial=loaded.serial_number,
        common_name=str(names[-1].value) if names else "",
        organizations=frozenset(str(each.value) for each in organizations),
        subject=loaded.subject.rfc4514_string(),
        issuer=loaded.issuer.rfc4514_string(),
        not_before=loaded.not_valid_before_utc,
        not_after=loaded.not_valid_after_utc,
        is_ca=any(isinstance(item.value, x509.BasicConstraints) and item.value.ca for item in loaded.extensions),
    )


def public_key_pem(certificate: str) -> str:
    """With the label that kOps gives it, although the content is not PKCS #1."""
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    pem = _load_certificate(certificate).public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    return pem.decode().replace(" PUBLIC KEY-", " RSA PUBLIC KEY-")


def key_digest(certificate: str) -> str:
    """Of its public key."""
    return hashlib.sha256(_der(_load_certificate(certificate).public_key())).hexdigest()


def json_web_key(certificate: str) -> Json:
    """With the ID that the API server puts in the tokens that it signs."""
    from cryptography.hazmat.primitives.asymmetric import ec

    key: Any = _load_certificate(certificate).public_key()
    numbers, size = key.public_numbers(), (key.key_size + 7) // 8
    common = {"use": "sig", "kid": _base64url(hashlib.sha256(_der(key)).digest())}
    if isinstance(key, ec.EllipticCurvePublicKey):
        point = {axis: _base64url(getattr(numbers, axis).to_bytes(size, "big")) for axis in "xy"}
        return common | point | {"kty": "EC", "alg": f"ES{min(key.key_size, 512)}", "crv": f"P-{key.key_size}"}
    modulus, exponent = (_base64url(number.to_bytes(size, "big").lstrip(b"\0")) for number in (numbers.n, numbers.e))
    return common | {"kty": "RSA", "alg": "RS256", "n": modulus, "e": exponent}


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _der(public_key: Any) -> bytes:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    return bytes(public_key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo))


def _new_key(size: int) -> Any:
    from cryptography.hazmat.primitives.asymmetric import rsa

    return rsa.generate_private_key(65537, size)


def _load_key(pem: str, validate: bool = False) -> Any:
    """Validating an RSA key takes as long as making one, so it is only for keys that come from outside."""
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    try:
        return load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=not validate)
    except TypeError as error:
        raise ValueError("the private key is encrypted") from error


def _load_certificate(pem: str) -> x509.Certificate:
    from cryptography import x509

    return x509.load_pem_x509_certificate(pem.encode())


def _key_pem(key: Any) -> str:
    from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

    return str(key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()).decode())


def _certificate_pem(certificate: x509.Certificate) -> str:
    from cryptography.hazmat.primitives.serialization import Encoding

    return certificate.public_bytes(Encoding.PEM).decode()


def _name(common_name: str, organizations: Sequence[str] = ()) -> x509.Name:
    from cryptography import x509

    groups = [x509.NameAttribute(x509.NameOID.ORGANIZATION_NAME, name) for name in organizations]
    return x509.Name([*groups, x509.NameAttribute(x509.NameOID.COMMON_NAME, common_name)])


def _draft(subject: x509.Name, key: Any, lifetime: datetime.timedelta, usages: set[str]) -> x509.CertificateBuilder:
    from cryptography import x509

    now = datetime.datetime.now(datetime.timezone.utc)
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(new_serial())
        .not_valid_before(now - _BACKDATED)
        .not_valid_after(now + lifetime)
        .add_extension(x509.KeyUsage(**{usage: usage in usages for usage in _KEY_USAGES}), critical=True)
        .add_extension(x509.BasicConstraints(ca="key_cert_sign" in usages, path_length=None), critical=True)
    )


def _signed(draft: x509.CertificateBuilder, key: Any, signer_key: Any) -> Keypair:
    from cryptography.hazmat.primitives.hashes import SHA256

    return Keypair(_certificate_pem(draft.sign(signer_key, SHA256())), _key_pem(key))
