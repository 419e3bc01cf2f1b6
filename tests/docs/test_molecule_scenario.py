"""The scenario that docs/molecule.md tells its readers to copy."""

import os
import shutil
import subprocess
import sys

import pytest
import yaml
from support.playbooks import CHECKOUT


@pytest.mark.thorough
def test_it_runs_in_a_role_and_stops_its_sandbox(tmp_path):
    pytest.importorskip("molecule")
    role, ephemeral = tmp_path / "role", tmp_path / "ephemeral"
    shutil.copytree(CHECKOUT / "docs/examples/molecule", role / "molecule")
    converge = role / "molecule/default/converge.yml"
    (play,) = yaml.safe_load(converge.read_text())
    # The guide's settings for tests that need only the cloud, and a task that needs the cluster to exist.
    play["vars"] = {"sandbox_options": {"kubernetes": False}, "cluster_wait": False, "cluster_roll": False}
    play["tasks"] = [{"kopsible.kops.kops_cluster": "{{ sandbox_connection | combine({'name': 'test.k8s.local'}) }}"}]
    converge.write_text(yaml.safe_dump([play]))
    variables = {
        "NO_COLOR": "1",
        "HOME": str(tmp_path),
        "ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / ".dev"),
        "MOLECULE_EPHEMERAL_DIRECTORY": str(ephemeral),
    }
    command = [sys.executable, "-m", "molecule", "test"]
    run = subprocess.run(command, cwd=role, env=os.environ | variables, capture_output=True, text=True, check=False)
    output = run.stdout + run.stderr
    assert run.returncode == 0, output[-6000:]
    assert "changed: [localhost]" in output.split("into the state stopped")[2]
    assert not list(tmp_path.rglob("state.json"))
