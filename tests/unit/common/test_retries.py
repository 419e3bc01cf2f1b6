from types import SimpleNamespace

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import concurrency
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import CloudError
from ansible_collections.kopsible.kops.plugins.module_utils._common.retries import persevere


@pytest.fixture
def pauses(monkeypatch):
    made = []
    monkeypatch.setattr(concurrency, "pause", made.append)
    monkeypatch.setattr(concurrency, "time", SimpleNamespace(monotonic=lambda: sum(made)))
    return made


def failing(*errors):
    left = list(errors)

    def attempt():
        if left:
            raise left.pop(0)
        return "done"

    return attempt


def is_passing(error):
    return error.status != 403


@pytest.mark.parametrize(
    ("statuses", "limits", "last"),
    [([503, 403, 503], {}, 1), ([503] * 9, {"attempts": 3}, 2), ([0, 503, 0, 503, 0, 0], {"unanswered": 3}, 4)],
)
def test_the_last_error_is_raised_at_each_limit(pauses, statuses, limits, last):
    errors = [CloudError(str(place), status=status) for place, status in enumerate(statuses)]
    with pytest.raises(CloudError) as raised:
        persevere(failing(*errors), is_passing, **limits)
    assert (raised.value, len(pauses)) == (errors[last], last)


def test_patience_counts_from_the_first_failure(pauses):
    def stall():
        pauses.append(0 if pauses else 500)
        raise CloudError("no reply")

    with pytest.raises(CloudError):
        persevere(stall, is_passing, 30)
    assert sum(pauses) == pytest.approx(530)


def test_a_pause_that_the_server_asks_for_is_kept_if_there_is_time(pauses):
    busy = CloudError("busy", status=429)
    busy.retry_after = 7
    assert persevere(failing(busy), is_passing, 30) == "done"
    with pytest.raises(CloudError):
        persevere(failing(busy), is_passing, 5)
    assert pauses == [7]
