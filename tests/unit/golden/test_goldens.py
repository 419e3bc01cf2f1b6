"""The contract with kOps: every resource and file that each manifest leads to. `make goldens` rewrites the output.

The output of each cloud's `minimal` manifest is whole. The others hold what differs from that one.
"""

import ast
import difflib
import inspect
import os
from pathlib import Path
from unittest import mock

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._addons import addon
from ansible_collections.kopsible.kops.plugins.module_utils._release.known import NEWEST, RELEASES
from support import goldens
from support.goldens import FOLDER, NAMES

OLDER_RELEASES = [version for version in RELEASES if version != NEWEST.version]
WITH_TERRAFORM = ["aws-private-ha", "gce-private-ha"]


@pytest.fixture(scope="module")
def built():
    """The sections of the manifests that are built so far."""
    return {}


@pytest.fixture(scope="module", autouse=True)
def addons_made():
    """The file and line of each call of `Addon` so far."""
    places, initialise = set(), addon.Addon.__init__

    def spy(*arguments, **named):
        caller = inspect.currentframe().f_back
        places.add((caller.f_code.co_filename, caller.f_lineno))
        initialise(*arguments, **named)

    with mock.patch.object(addon.Addon, "__init__", spy):
        yield places


@pytest.fixture
def sections(sandbox, built):
    def of(name):
        if name not in built:
            if name == "aws-public-dns":
                sandbox.aws("route53").create_hosted_zone(Name="example.com.", CallerReference="golden")
            if name == "aws-irsa":
                sandbox.aws("s3").create_bucket(Bucket="discovery-store")
            built[name] = goldens.sections(goldens.wanted_resources(name))
        return built[name]

    return of


@pytest.mark.parametrize("name", NAMES)
def test_a_manifest_gives_its_golden_output(sections, name):
    minimal = f"{goldens.cloud_of(name)}-minimal"
    text = goldens.report(sections(name), {} if name == minimal else sections(minimal))
    compare(text, FOLDER / "output" / f"{name}.txt")


@pytest.mark.parametrize("version", OLDER_RELEASES)
def test_an_older_release_gives_its_golden_output(sandbox, sections, version):
    """It holds what differs from the newest release, for the manifest that most differences reach."""
    newest = sections("aws-irsa")
    sandbox.aws("s3").create_bucket(Bucket="discovery-store")
    older = goldens.sections(goldens.wanted_resources("aws-irsa", kops_version=version))
    compare(goldens.report(older, newest), FOLDER / "output" / f"kops-{version}.txt")


@pytest.mark.parametrize("name", WITH_TERRAFORM)
def test_a_manifest_gives_its_golden_terraform(sandbox, tmp_path, name):
    compare(goldens.terraform_output(name, tmp_path), FOLDER / "output" / f"terraform-{name}.txt")


def compare(text, path):
    if os.environ.get("REWRITE_GOLDENS"):
        path.write_text(text)
    lines = difflib.unified_diff(path.read_text().splitlines(), text.splitlines(), path.name, "now", lineterm="")
    if difference := "\n".join(lines):
        pytest.fail(f"If kOps does the same, run `make goldens`.\n{difference}", pytrace=False)


def test_no_output_outlives_its_manifest():
    older = [f"kops-{version}" for version in OLDER_RELEASES]
    terraform = [f"terraform-{name}" for name in WITH_TERRAFORM]
    assert sorted(path.stem for path in (FOLDER / "output").iterdir()) == sorted(NAMES + older + terraform)


def _places_that_make_addons():
    for path in Path(addon.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Addon":
                yield str(path), node.lineno


def test_the_manifests_turn_on_every_addon(sections, addons_made):
    for name in NAMES:
        sections(name)
    assert set(_places_that_make_addons()) == addons_made
