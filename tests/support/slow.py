"""Parameters that are left to `make thorough`, so that CI stays short."""

import pytest


def thorough(*values):
    return pytest.param(*values, marks=pytest.mark.thorough)


EACH_CLOUD = ["aws", thorough("gce"), thorough("openstack")]
