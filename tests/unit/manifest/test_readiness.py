import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._kube.readiness import why_not_ready

ROLLED = {"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2}
DAEMONS = {"observedGeneration": 2, "desiredNumberScheduled": 2, "updatedNumberScheduled": 1, "numberAvailable": 2}
TWO = {"replicas": 2}


def said(kind, status, **more):
    return {"conditions": [{"type": kind, "status": status, **more}]}


def item(kind, spec, status):
    version, _slash, kind = kind.rpartition("/")
    metadata = {"name": "a", "generation": 2}
    return {"apiVersion": version, "kind": kind, "metadata": metadata, "spec": spec, "status": status}


@pytest.mark.parametrize(
    ("kind", "spec", "status", "reason"),
    [
        ("apps/v1/Deployment", TWO, ROLLED, ""),
        ("apps/v1/Deployment", {"replicas": 0}, {"observedGeneration": 2}, ""),
        ("apps/v1/Deployment", TWO, ROLLED | {"observedGeneration": 1}, "has not seen"),
        ("apps/v1/Deployment", TWO, ROLLED | {"replicas": 3}, "1 old pods"),
        ("apps/v1/Deployment", TWO, ROLLED | {"updatedReplicas": 1}, "1 of 2 pods are updated"),
        ("apps/v1/StatefulSet", TWO, ROLLED | {"updatedReplicas": 1}, "updated"),
        (
            "apps/v1/StatefulSet",
            TWO | {"updateStrategy": {"rollingUpdate": {"partition": 1}}},
            ROLLED | {"updatedReplicas": 1},
            "",
        ),
        ("apps/v1/DaemonSet", {}, {}, "has not seen"),
        ("apps/v1/DaemonSet", {}, DAEMONS, "updated"),
        ("apps/v1/DaemonSet", {"updateStrategy": {"type": "OnDelete"}}, DAEMONS, ""),
        ("batch/v1/Job", {}, {"active": 1}, "1 active"),
        ("batch/v1/Job", {}, said("Failed", "True", reason="BackoffLimitExceeded"), "BackoffLimitExceeded"),
        ("batch/v1/Job", {}, said("Complete", "True"), ""),
        ("v1/Service", {"type": "LoadBalancer"}, {}, "no address"),
        ("v1/PersistentVolumeClaim", {}, {"phase": "Pending"}, "Pending"),
        ("example.com/v1/Deployment", {}, None, ""),
        ("example.com/v1/Widget", {}, "fine", ""),
        ("example.com/v1/Widget", {}, {"conditions": ["odd"]}, ""),
        ("example.com/v1/Widget", {}, said("Ready", "False", message="no issuer"), "no issuer"),
        ("example.com/v1/Widget", {}, said("Ready", "True", observedGeneration=1), "has not seen"),
    ],
)
def test_each_kind_has_its_rule(kind, spec, status, reason):
    found = why_not_ready(item(kind, spec, status))
    assert reason in found and bool(found) == bool(reason)


def test_a_named_condition_must_be_reported():
    assert why_not_ready(item("example.com/v1/Widget", {}, None), "Synced") == "Synced is not reported"
    assert why_not_ready(item("example.com/v1/Widget", {}, said("Synced", "True")), "Synced") == ""
