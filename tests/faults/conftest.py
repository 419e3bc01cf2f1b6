from collections import Counter

import pytest
from support.disturbed_life import Life
from support.life_cycle import CLOUDS
from support.runs import in_runs, shortened_waits


@pytest.fixture(params=CLOUDS)
def cloud(request, sandbox):
    return CLOUDS[request.param]


@pytest.fixture
def short_waits():
    with in_runs(shortened_waits):
        yield


@pytest.fixture
def life(cloud, record_property, short_waits):
    return Life(cloud, record_property)


def pytest_terminal_summary(terminalreporter):
    reports = [report for outcome in ("passed", "failed") for report in terminalreporter.getreports(outcome)]
    counts = Counter(value for report in reports for name, value in report.user_properties if name == "fault run")
    if counts:
        terminalreporter.write_line(
            f"{counts['started']} runs under faults: {counts['right']} ended right, {counts['repeated']} were repeated."
        )
