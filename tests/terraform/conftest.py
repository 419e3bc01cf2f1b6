"""These tests run OpenTofu with the real providers against the sandbox. `make terraform` installs them."""

import os
import shutil

import pytest
from support import gce, manifests

CLOUDS = {"aws": (manifests.cluster, "s3://kops-state"), "gce": (gce.cluster, gce.STORE)}


@pytest.fixture(autouse=True)
def needs_tofu():
    if not (shutil.which("tofu") and os.environ.get("TF_CLI_CONFIG_FILE")):
        pytest.skip("make terraform runs this")


@pytest.fixture(params=CLOUDS)
def cloud(request):
    """The function that makes a cluster's documents, and the state store."""
    return CLOUDS[request.param]
