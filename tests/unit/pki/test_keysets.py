import base64
import contextlib
import datetime
import hashlib
import random

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import KopsError
from ansible_collections.kopsible.kops.plugins.module_utils._pki import certificates, ssh
from ansible_collections.kopsible.kops.plugins.module_utils._pki.keyset import Keyset
from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ed25519


@pytest.fixture(scope="module")
def cas():
    return [certificates.create_ca("test") for _number in range(3)]


def keyset_of(*pairs):
    keyset = Keyset("test")
    for pair in pairs:
        keyset = keyset.added(pair.certificate, pair.private_key)
    return keyset


def test_a_rotation_moves_the_signer_and_then_the_trust(cas):
    old, new, _other = cas
    keyset = keyset_of(old, new)
    old_id, new_id = (item.id for item in keyset.items)
    assert (keyset.signer, keyset.bundle) == (old, old.certificate + new.certificate)
    with pytest.raises(KopsError, match="is the primary"):
        keyset.with_trust(old_id, False)
    keyset = keyset.promoted(new_id).with_trust(old_id, False)
    assert (keyset.signer, keyset.bundle) == (new, new.certificate)
    with pytest.raises(KopsError, match="distrusted"):
        keyset.promoted(old_id)


def test_a_certificate_without_a_key_counts_as_old_and_cannot_sign(cas):
    keyset = keyset_of(cas[0]).added(cas[1].certificate)
    assert keyset.items[0].id == "0"
    with pytest.raises(KopsError, match="private key"):
        keyset.promoted("0")


def test_an_older_certificate_added_with_its_key_is_the_successor(cas):
    keyset = keyset_of(cas[1], cas[0])
    assert ([item.certificate for item in keyset.successors], keyset.predecessors) == ([cas[0].certificate], [])


@pytest.mark.parametrize("seed", range(10))
def test_any_changes_leave_a_keyset_that_signs_and_reads_back(cas, seed):
    chance, keyset = random.Random(seed), keyset_of(cas[0])
    for _step in range(20):
        pair, item_id, flag = chance.choice(cas), chance.choice(keyset.items).id, chance.random() < 0.5
        method, *arguments = chance.choice(
            [
                (keyset.added, pair.certificate, chance.choice([pair.private_key, ""])),
                (keyset.promoted, item_id),
                (keyset.with_trust, item_id, flag),
            ]
        )
        with contextlib.suppress(KopsError):
            keyset = method(*arguments)
        assert keyset.signer.certificate in keyset.bundle
        assert len({item.id for item in keyset.items}) == len(keyset.items)
    assert Keyset.parse("test", keyset.render()) == keyset


def test_without_a_named_primary_the_newest_trusted_item_signs(cas):
    keyset = keyset_of(*cas)
    document = yaml_text.load(keyset.with_trust(keyset.items[2].id, False).render())
    del document["spec"]["primaryId"]
    assert Keyset.parse("test", yaml_text.dump(document).encode()).signer == cas[1]


@pytest.mark.parametrize("data", [b"", b"spec: {}", b"spec: {keys: [x]}", b"spec: [PRIVATE"])
def test_a_damaged_keyset_is_named_but_not_quoted(data):
    with pytest.raises(KopsError, match="keyset test is damaged") as caught:
        Keyset.parse("test", data)
    assert "PRIVATE" not in str(caught.value)


def test_a_private_key_is_in_no_repr(cas):
    assert "PRIVATE" not in repr([cas[0], keyset_of(cas[0])])


def test_a_client_certificate_is_signed_by_the_authority(cas):
    pair = certificates.issue_client(cas[0], "ann", ["system:masters"], datetime.timedelta(hours=1))
    issued, authority = (x509.load_pem_x509_certificate(each.certificate.encode()) for each in (pair, cas[0]))
    issued.verify_directly_issued_by(authority)
    facts = certificates.facts(pair.certificate)
    assert (facts.subject, facts.is_ca) == ("CN=ann,O=system:masters", False)
    assert facts.not_after - facts.not_before == datetime.timedelta(hours=49)


def test_a_users_pair_must_fit_together(cas):
    assert certificates.checked_keypair("note\n" + cas[0].certificate, cas[0].private_key) == cas[0]
    with pytest.raises(ValueError, match="does not belong"):
        certificates.checked_keypair(cas[0].certificate, cas[1].private_key)


def test_the_published_keys_are_the_certificates(cas):
    def decoded(text):
        return base64.urlsafe_b64decode(text + "==")

    key = x509.load_pem_x509_certificate(cas[0].certificate.encode()).public_key()
    der = key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    web_key = certificates.json_web_key(cas[0].certificate)
    assert (int.from_bytes(decoded(web_key["n"]), "big"), web_key["e"]) == (key.public_numbers().n, "AQAB")
    assert decoded(web_key["kid"]) == hashlib.sha256(der).digest()
    label, *body, _end = certificates.public_key_pem(cas[0].certificate).splitlines()
    assert (label, base64.b64decode("".join(body))) == ("-----BEGIN RSA PUBLIC KEY-----", der)


def test_an_ssh_keys_comment_is_not_in_its_fingerprint():
    key = ed25519.Ed25519PrivateKey.generate().public_key()
    text = key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH).decode()
    assert ssh.fingerprint(f"{text} ann@home\n") == hashlib.md5(base64.b64decode(text.split()[1])).digest().hex(":")


@pytest.mark.parametrize("text", ["", "~/.ssh/id_rsa.pub", "ssh-rsa AAAA", "-----BEGIN OPENSSH PRIVATE KEY-----"])
def test_other_text_is_no_ssh_key(text):
    with pytest.raises(ValueError, match="not an OpenSSH public key"):
        ssh.fingerprint(text)
