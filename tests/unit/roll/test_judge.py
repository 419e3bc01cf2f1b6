"""The judge of the playbook tests and the benchmark must notice a bad roll."""

import pytest
from support.rolls import violations

JOINED = [("joined", node) for node in ("a1", "a2", "a3", "x1", "y1", "z1")]


@pytest.mark.parametrize(
    ("story", "complaint"),
    [
        ([("left", "a1")], "terminated before it was drained"),
        ([("cordoned", "a1"), ("pod_stopping", "a1"), ("left", "a1")], "terminated before it was drained"),
        ([("cordoned", "a1"), ("pod_stopping", "a1"), ("cordoned", "x1")], "began to drain beside"),
        ([("pod_stopping", "a1"), ("pod_stopping", "a2")], "while another pod was stopping"),
        ([("cordoned", "a1"), ("cordoned", "a2")], "had only 1 nodes"),
        ([("cordoned", "x1"), ("left", "x1"), ("cordoned", "y1")], "control plane was incomplete"),
    ],
)
def test_each_breach_is_found(story, complaint):
    events = [
        {"time": time, "event": event, "node": node, "group": node[0], "pod": "default/web"}
        for time, (event, node) in enumerate([*JOINED, *story])
    ]
    (found,) = violations(events, {"a": 2}, pod_stop_time=5)
    assert complaint in found
