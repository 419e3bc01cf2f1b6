"""One life cycle per cloud. `make matrix` runs it on the lowest and the newest versions."""

import pytest
from support.selftest import STEPS, Selftest


@pytest.mark.parametrize("cloud", ["aws", "gce", "openstack"])
def test_the_selftest_passes(kube_sandbox, play, cloud):
    selftest = Selftest(play, cloud)
    selftest.start(selftest_timeout=240).wait()

    report = selftest.report
    assert report["outcome"] == "passed"
    assert [step["step"] for step in report["steps"]] == STEPS
    events = [each["event"] for each in kube_sandbox.control("events", cluster=report["name"])]
    assert events.count("joined") == 4
    left = selftest.look(report["name"])
    assert left["resources"] == left["files"] == []
    assert selftest.whereabouts.split("/")[0] not in selftest.path.read_text()
