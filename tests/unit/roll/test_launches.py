from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._model.fleet import LaunchFailure
from ansible_collections.kopsible.kops.plugins.module_utils._roll import launches
from ansible_collections.kopsible.kops.plugins.module_utils._roll.survey import Survey


@pytest.mark.parametrize(
    ("outlook", "looks", "verdicts"),
    [
        # An old attempt may be from before the cause was removed.
        ("lasting", [(0, "a"), (600, "a"), (601, "b")], [False, False, True]),
        ("lasting", [(0, ""), (29, ""), (30, "")], [False, False, True]),
        ("passing", [(0, "a"), (600, "b")], [False, False]),
        ("final", [(0, "")], [True]),
    ],
)
def test_a_wait_is_given_up_only_on_proof(monkeypatch, outlook, looks, verdicts):
    watch, found = launches.LaunchWatch(), []
    for now, attempt in looks:
        monkeypatch.setattr(launches, "time", SimpleNamespace(monotonic=lambda now=now: now))
        survey = Survey({}, launch_failures={"nodes": [LaunchFailure("no", outlook, attempt=attempt)]})
        assert not watch.is_in_vain(survey, ["others"])
        found.append(watch.is_in_vain(survey, ["nodes"]))
    assert found == verdicts
