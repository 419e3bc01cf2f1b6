"""kops_secret, kops_ssh_key and kops_keypair. test_rotate_keys.py takes their changes through the roles."""

import base64
import datetime
import json

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._pki import certificates
from ansible_collections.kopsible.kops.plugins.module_utils._pki.keyset import Keyset
from support.day_two import HEALTHY, roll
from support.manifests import NAME, cluster
from support.playbooks import checked, refused, task

OLD_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f old"
NEW_KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4g new"
LOUD = ["-vvv", "--diff"]
APPLY = task("kops_cluster", name=NAME)


def secret(name, **options):
    return task("kops_secret", cluster=NAME, name=name, **options)


def keypair(name="kubernetes-ca", **options):
    return task("kops_keypair", cluster=NAME, name=name, **options)


def ssh_key(key, **options):
    return task("kops_ssh_key", cluster=NAME, public_key=key, **options)


def encryption(*names):
    keys = [{"name": name, "secret": f"planted-{name}"} for name in names]
    return {"resources": [{"resources": ["secrets"], "providers": [{"aescbc": {"keys": keys}}, {"identity": {}}]}]}


def stored_secret(sandbox, name):
    return base64.b64decode(json.loads(sandbox.read(f"secrets/{name}"))["Data"])


def stored_keyset(sandbox, name="kubernetes-ca"):
    return Keyset.parse(name, sandbox.read(f"pki/private/{name}/keyset.yaml"))


def assert_hidden(output, *texts):
    for text in texts:
        assert text not in output
        assert base64.b64encode(text.encode()).decode()[:-4] not in output


def test_secrets(sandbox, play, tmp_path):
    (tmp_path / "blob").write_bytes(b"planted-\xff\n")
    first, docker = secret("encryptionconfig", content=encryption("one")), '{"auths": {"planted-registry": {}}}'
    steps = {
        "no cluster": refused(first),
        "store": task("kops_cluster", definition=cluster(encryptionConfig=True), apply=False),
        "planned": checked(first) | {"register": "planned"},
        "unapproved": refused(
            secret("encryptionconfig", content=encryption("x"), plan_digest="{{ planned.plan_digest }}")
        ),
        "first": secret("encryptionconfig", content=encryption("one"), plan_digest="{{ planned.plan_digest }}"),
        "again": first,
        "apply": APPLY,
        "key lost": refused(secret("encryptionconfig", content=encryption("two"))),
        "needed": refused(secret("encryptionconfig", state="absent")),
        "rotated": secret("encryptionconfig", content=encryption("two", "one")),
        "pending": checked(APPLY),
        "no JSON": refused(secret("dockerconfig", content="planted: [")),
        "bad name": refused(secret("../config", content="planted-path")),
        "docker": secret("dockerconfig", content=docker),
        "cilium": checked(secret("ciliumpassword", content="keys: planted-ipsec")),
        "file": secret("blob", src="blob"),
        "as a module": secret("spare", content="planted-spare") | {"async": 120, "poll": 1},
        "removed": secret("spare", state="absent"),
        "gone": secret("spare", state="absent"),
    }
    results = dict(zip(steps, play(*steps.values(), flags=LOUD), strict=True))
    for step, words in {
        "no cluster": "apply: false",
        "unapproved": "plan_digest",
        "key lost": "lacks aescbc one",
        "needed": "spec.encryptionConfig",
        "no JSON": "not a JSON object",
        "bad name": "cannot name a secret",
    }.items():
        assert words in results[step]["msg"]
    assert [step for step, result in results.items() if not (result["changed"] or result["failed"])] == [
        "again",
        "gone",
    ]
    rolls = {step: list(result["needs_roll"]) for step, result in results.items() if result.get("needs_roll")}
    both = ["control-a", "nodes"]
    assert rolls == {"rotated": ["control-a"], "pending": ["control-a"], "docker": both, "cilium": both}
    assert json.loads(stored_secret(sandbox, "encryptionconfig")) == encryption("two", "one")
    assert stored_secret(sandbox, "blob") == b"planted-\xff\n"
    assert not {"secrets/spare", "secrets/ciliumpassword"} & set(sandbox.files())
    assert_hidden(play.last.output, "planted", docker)


def test_ssh_keys(sandbox, play):
    _stored, planned, first, renamed, _applied, second, private, replaced, applied, removed, gone, left = play(
        task("kops_cluster", definition=cluster(), apply=False),
        checked(ssh_key(OLD_KEY)),
        ssh_key(OLD_KEY),
        ssh_key(OLD_KEY + " with another comment"),
        APPLY,
        refused(ssh_key(NEW_KEY)),
        refused(ssh_key("-----BEGIN OPENSSH PRIVATE KEY-----\nplanted")),
        ssh_key(NEW_KEY, exclusive=True),
        APPLY,
        ssh_key(NEW_KEY, state="absent"),
        ssh_key(NEW_KEY, state="absent"),
        task("kops_ssh_key_info"),
        flags=LOUD,
    )
    assert [each["changed"] for each in (planned, first, renamed, removed, gone)] == [True, True, False, True, False]
    assert "exclusive" in second["msg"] and "public_key" in private["msg"]
    assert first["needs_roll"] == {}
    assert replaced["needs_roll"].keys() == applied["needs_roll"].keys() == {"control-a", "nodes"}
    assert left["ssh_keys"] == []
    assert_hidden(play.last.output, "planted")


def test_a_users_own_authority(sandbox, play):
    own, other = (certificates.create_ca("example") for _number in range(2))
    client = certificates.issue_client(own, "ann", [], datetime.timedelta(days=1))
    bring = keypair(certificate=own.certificate, private_key=own.private_key)
    _stored, misfit, no_authority, keyless, misspelt, planned, brought, _applied, again, by_key, hasty, trusted = play(
        task("kops_cluster", definition=cluster(), apply=False),
        refused(keypair(certificate=own.certificate, private_key=other.private_key)),
        refused(keypair(certificate=client.certificate, private_key=client.private_key)),
        refused(keypair(certificate=own.certificate)),
        refused(keypair("kubernetes")),
        checked(bring),
        bring,
        APPLY,
        bring,
        keypair(private_key=own.private_key),
        refused(keypair(certificate=other.certificate, private_key=other.private_key, state="primary")),
        keypair(certificate=other.certificate),
        flags=LOUD,
    )
    assert "does not belong" in misfit["msg"] and "CA:TRUE" in no_authority["msg"]
    assert "private_key: is missing" in keyless["msg"] and "kubernetes-ca" in misspelt["msg"]
    assert "no instance trusts" in hasty["msg"]
    assert [each["changed"] for each in (planned, brought, again, by_key)] == [True, True, False, False]
    assert (brought["needs_roll"], list(trusted["needs_roll"])) == ({}, ["control-a", "nodes"])
    keyset = stored_keyset(sandbox)
    assert (keyset.signer, len(keyset.trusted), keyset.predecessors) == (own, 2, [])
    assert (
        own.certificate.splitlines()[1] in sandbox.read("igconfig/control-plane/control-a/nodeupconfig.yaml").decode()
    )
    assert_hidden(play.last.output, *(pair.private_key.splitlines()[5] for pair in (own, other, client)))


@pytest.mark.thorough
def test_no_stage_can_be_skipped(kube_sandbox, play):
    kube_sandbox.control("settings", boot_time=1)  # nodes tell their age in whole seconds
    stage, promote, distrust = (keypair("service-account", state=each) for each in ("staged", "primary", "distrusted"))
    former = "{{ staged.keypairs[0].id }}"
    steps = {
        "create": task("kops_cluster", definition=cluster()),
        "booted": HEALTHY,  # a node that boots after its config has changed never joins
        "planned": checked(stage) | {"register": "planned"},
        "staged": keypair("service-account", state="staged", plan_digest="{{ planned.plan_digest }}")
        | {"register": "staged"},
        "staged again": stage,
        "unapplied": refused(promote),
        "apply": APPLY,
        "unrolled": refused(promote),
        "roll": roll(),
        "promoted": promote,
        "promoted again": promote,
        "apply promoted": APPLY,
        "roll a worker early": roll(roles=["Node"]),
        "old servers": refused(distrust),
        "roll servers": roll(),
        "old tokens": refused(distrust),
        "roll workers": roll(roles=["Node"], force=True),
        "distrusted": distrust,
        "distrusted again": distrust,
        "unfinished": keypair("service-account", state="staged", min_interval=0),
        "trusted": keypair("service-account", state="trusted", id=former),
        "rolled back": keypair("service-account", state="primary", id=former, force=True),
    }
    results = dict(zip(steps, play(*steps.values(), flags=LOUD), strict=True))
    assert "is not applied" in results["unapplied"]["msg"]
    assert "of control-a is outdated" in results["unrolled"]["msg"]
    assert "of control-a is outdated" in results["old servers"]["msg"]
    assert "may hold tokens" in results["old tokens"]["msg"]
    unchanged = [step for step, result in results.items() if not (result["changed"] or result["failed"])]
    assert unchanged == ["booted", "staged again", "promoted again", "distrusted again", "unfinished"]
    assert list(results["staged"]["needs_roll"]) == list(results["apply"]["needs_roll"]) == ["control-a"]
    assert list(results["promoted"]["needs_roll"]) == ["control-a", "nodes"]
    keyset = stored_keyset(kube_sandbox, "service-account")
    assert (keyset.primary, len(keyset.trusted)) == (keyset.items[0], 2)
    assert_hidden(play.last.output, *(item.private_key.splitlines()[5] for item in keyset.items))
