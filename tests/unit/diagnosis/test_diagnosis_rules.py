"""The parts of a diagnosis that need no cluster."""

import random
import tarfile

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._operations.diagnosis import console
from ansible_collections.kopsible.kops.plugins.module_utils._operations.diagnosis.api import source_address
from ansible_collections.kopsible.kops.plugins.module_utils._operations.diagnosis.bundle import (
    dest_problems,
    write_bundle,
)
from ansible_collections.kopsible.kops.plugins.module_utils._operations.diagnosis.finding import Cause, Finding, ranked
from ansible_collections.kopsible.kops.plugins.module_utils._operations.diagnosis.secrecy import Censor
from ansible_collections.kopsible.kops.plugins.module_utils._pki.certificates import create_ca
from support.playbooks import CHECKOUT

RETRY = "nodeup[812]: W0104 main.go:138] got error running nodeup (will retry in 30s): "


@pytest.mark.parametrize(
    ("output", "words"),
    [
        (f'{RETRY}nodeup config hash mismatch (was "a", expected "b")', "boot config"),
        (f"{RETRY}error loading NodeupConfig: AccessDenied: no", "denied access"),
        (f"{RETRY}failed to get node config from server: i/o timeout", "kops-controller"),
        (f"{RETRY}something new\r\n\x1b[0;32mOK\x1b[0m login:", "set itself up"),
        ("cloud-init[9]: == All downloads failed; sleeping before retrying ==", "download"),
        ("[ 3.1] Kernel panic - not syncing: VFS", "crashed"),
        ("etcd-manager: must issue restore-backup command to proceed", "restore"),
        ("== All downloads failed ==\n== Running nodeup ==", None),
        (f"{RETRY}something new\nnodeup[812]: success\r\n", None),
        ("", None),
    ],
)
def test_the_last_complaint_that_was_not_overcome_counts(output, words):
    found = console.last_complaint(output)
    assert words in found[0].message if words else found is None


def test_a_worker_is_not_why_the_api_is_down():
    worker, server, silence = (
        Finding(cause, "", [], "", group)
        for cause, group in (
            (Cause.LAUNCH_FAILED, "nodes"),
            (Cause.BOOT_FAILED, "control"),
            (Cause.API_UNREACHABLE, None),
        )
    )
    assert ranked([silence, worker, server], {"control"}, is_api_down=True) == [server, worker, silence]
    assert ranked([server, worker], {"control"}, is_api_down=False) == [worker, server]


def test_no_line_of_a_private_key_survives_wherever_the_console_cuts_it():
    lines, chance = create_ca("example").private_key.splitlines(), random.Random(1)
    for _round in range(50):
        start, end = sorted(chance.sample(range(len(lines) + 1), 2))
        prefix = chance.choice(["", "[ 12.3] cloud-init[9]: "])
        censored = Censor([])("\n".join(prefix + line for line in lines[start:end]))
        assert not any(line in censored for line in lines[1:-2])


@pytest.mark.parametrize(
    "text",
    [
        "export OS_PASSWORD='hunter2 hunter2'",
        '{"token": "hunter2"}',
        "AWS_SECRET_ACCESS_KEY=hunter2",
        "Authorization: Basic hunter2",
        "via http://bob:hunter2@proxy:3128",
        "eyJhbGciOiJSUzI1.eyJpc3MiOiJr.hunter2",
        "it said known-hunter2",
    ],
)
def test_what_looks_secret_is_hidden(text):
    assert "hunter2" not in Censor(["known-hunter2"])(text)


def test_only_an_earlier_bundle_is_replaced(tmp_path):
    for dest in (tmp_path / "folder", tmp_path / "bundle.tgz"):
        write_bundle(str(dest), {"kops-diagnosis.json": "{}", "console/old.log": ""})
        assert not list(dest_problems(str(dest)))
        write_bundle(str(dest), {"kops-diagnosis.json": "{}"})
    assert not list(tmp_path.rglob("*.log"))
    (tmp_path / "notes.tgz").write_text("mine")
    with tarfile.open(tmp_path / "backup.tar.gz", "w:gz") as other:
        other.add(tmp_path / "notes.tgz", "notes")
    for dest in (tmp_path, tmp_path / "notes.tgz", tmp_path / "backup.tar.gz", " "):
        assert [problem.path for problem in dest_problems(str(dest))] == ["dest"]


def test_the_end_of_a_tunnel_tells_no_address():
    assert source_address("https://127.0.0.1:8443") is None


def test_every_cause_is_documented_in_its_order():
    page = (CHECKOUT / "docs/diagnosis.md").read_text()
    places = [page.index(f"| `{cause.name.lower()}` |") for cause in Cause]
    assert places == sorted(places)
