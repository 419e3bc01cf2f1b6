"""The collection works as users get it: built, and installed away from the checkout."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path, PurePosixPath

import pytest
from support.manifests import cluster
from support.playbooks import CHECKOUT, task


def galaxy(*arguments, **variables):
    program = Path(sys.executable).with_name("ansible-galaxy")
    subprocess.run(
        [program, "collection", *arguments], env=os.environ | variables, stdin=subprocess.DEVNULL, check=True
    )


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("build")
    galaxy("build", CHECKOUT, "--output-path", folder)
    (built,) = folder.iterdir()
    return built


def test_the_tarball_holds_only_the_product(tarball):
    with tarfile.open(tarball) as archive:
        paths = [PurePosixPath(name) for name in archive.getnames()]
    folders = {path.parts[0] for path in paths if len(path.parts) > 1}
    assert folders == {"LICENSES", "docs", "examples", "extensions", "meta", "playbooks", "plugins", "roles"}
    hidden = [path for path in paths if path.name.startswith(".") and path.parts[0] != "examples"]
    assert hidden == [path for path in paths if path.name == "__pycache__" or path.suffix == ".pyc"] == []


def test_the_installed_collection_makes_a_cluster(tarball, play, tmp_path):
    installed = tmp_path / "collections"
    env = {"ANSIBLE_COLLECTIONS_PATH": str(installed), "KOPS_SANDBOX_DIR": str(tmp_path / "sandbox")}
    galaxy("install", tarball, "--offline", **env)
    steps = {
        "block": [{"kopsible.kops.kops_sandbox": {"kubernetes": False}}, task("kops_cluster", definition=cluster())],
        "always": [{"kopsible.kops.kops_sandbox": {"state": "stopped"}}],
    }
    assert [result["changed"] for result in play(steps, env=env)] == [True, True, True]
