import json
import random

import pytest
from ansible_collections.kopsible.kops.plugins.filter.selftest_report import selftest_report
from ansible_collections.kopsible.kops.plugins.plugin_utils.anonymous import anonymous

NAME = "selftest-a1b2c3d4.k8s.local"


def reported(error, *private):
    report = selftest_report({"name": NAME, "steps": [{"step": "create", "error": error}]}, list(private))
    return report["steps"][0]["error"]


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (
            "AccessDenied: arn:aws:sts::210987654321:assumed-role/ops/bob may not perform: ec2:CreateVpc",
            "AccessDenied: <hidden> may not perform: ec2:CreateVpc",
        ),
        (
            "403: Required 'compute.networks.create' permission for 'projects/acme/global/networks/x'",
            "403: Required 'compute.networks.create' permission for '<hidden>'",
        ),
        ("InvalidVpcID.NotFound: vpc-0a1b2c3d is gone.", "InvalidVpcID.NotFound: <hidden> is gone."),
        (f"launch-template nodes.{NAME} failed after 900 s", f"launch-template nodes.{NAME} failed after 900 s"),
        ("Could not find project: acme", "Could not find project: <hidden>"),
        ('{"user": "bob smith"}', '{"user": "<hidden>"}'),
    ],
)
def test_the_cause_stays(error, expected):
    assert reported(error) == expected


def test_nothing_that_identifies_stays_wherever_it_stands():
    chance = random.Random(1)
    identifying = [
        *("210987654321", "2109-8765-4321", "arn:aws:iam::210987654321:user/bob", "bob@acme.example", "10.1.2.3"),
        *("2001:db8::7", "fe::ab", "https://keystone.acme.example:5000/v3", "api.acme.example", "ip-10-1-2-3"),
        *("0b9f3c1e8d2a4f6b9c7d5e3a1f2b4c6d", "AKIAIOSFODNN7EXAMPLE", "/home/bob/key.json", "ya29.a0AfH6SMB"),
    ]
    for _turn in range(300):
        value, (before, after) = chance.choice(identifying), chance.choices([*" \n\"'(),:=./", "", "id="], k=2)
        assert value not in anonymous(f"Failed at{before}{value}{after}again", [], NAME)


def test_private_values_go_even_if_they_look_like_words(monkeypatch):
    monkeypatch.setenv("OS_PASSWORD", "correct horse")
    private = {"state_store": "gs://treasure/folder", "openstack": {"username": "Bob"}}
    error = reported("treasure refuses bob of acme with correct horse", private, "acme/us-east1")
    assert error == "<hidden> refuses <hidden> of <hidden> with <hidden>"


def test_the_versions_are_reported():
    report = json.loads(json.dumps(selftest_report({"name": NAME, "steps": []}, [])))
    assert report["versions"].keys() >= {"python", "ansible-core", "boto3", "openstacksdk"}
