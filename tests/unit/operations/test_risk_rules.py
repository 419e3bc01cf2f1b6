"""Rules for risks that need no cloud."""

import ipaddress
import random
import re
from pathlib import Path

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._operations.risks import exposure, network
from ansible_collections.kopsible.kops.plugins.module_utils._operations.risks.transition import Transition
from ansible_collections.kopsible.kops.plugins.module_utils._plan.risks import Hazard
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group

INTERNAL, PUBLIC = ({"api": {"loadBalancer": {"type": kind}}} for kind in ("Internal", "Public"))
PORTS = {"nodePortAccess": ["10.0.0.0/8"]}
CLOSED = {"kubelet": {"anonymousAuth": False}}


def spec(group=None, **fields):
    groups = (Group({"name": "nodes"}, {"role": "Node", "subnets": ["a"], **(group or {})}),)
    return Cluster({"name": "test.k8s.local"}, {"subnets": [{"name": "a", "type": "Public"}], **fields}, groups)


def api_server(**settings):
    return {"kubeAPIServer": settings}


@pytest.mark.parametrize(
    ("rule", "before", "after"),
    [
        (exposure.access_widened, INTERNAL, PUBLIC),
        (exposure.access_widened, {}, PORTS),
        (exposure.access_widened, PORTS, PORTS | api_server(serviceNodePortRange="20000-32767")),
        (exposure.access_widened, {"sshAccess": ["0.0.0.0/0"]}, {"sshAccess": ["0.0.0.0/0", "::/0"]}),
        (exposure.access_widened, {"sshAccess": ["10.0.0.0/8"]}, {"sshAccess": ["10.0.0.0/8", "pl-0123"]}),
        (exposure.access_widened, {"group": {"associatePublicIp": False}}, {}),
        (exposure.authorization_loosened, {}, api_server(authorizationMode="Node,RBAC,Webhook")),
        (exposure.authorization_loosened, {}, api_server(disableAdmissionPlugins=["NodeRestriction"])),
        (exposure.authorization_loosened, {}, {"group": {"kubelet": {"authorizationMode": "AlwaysAllow"}}}),
        (exposure.anonymous_access_allowed, CLOSED, {}),
    ],
)
def test_loosening_is_flagged_and_tightening_is_not(rule, before, after):
    assert len(list(rule(Transition(None, spec(**before), spec(**after))))) == 1
    assert not list(rule(Transition(None, spec(**after), spec(**before))))


@pytest.mark.parametrize(
    ("before", "after", "switched"),
    [
        ({"cilium": {"ipam": "kubernetes", "tunnel": "vxlan"}}, {"cilium": {"debug": True}}, []),
        ({"kubenet": {}}, None, []),
        ({"cilium": {}}, None, ["spec.networking"]),
        ({"cilium": {}}, {"cilium": {"ipam": "eni"}}, ["spec.networking.cilium.ipam", "spec.networking.cilium.tunnel"]),
        ({"calico": {"encapsulationMode": "vxlan"}}, {"calico": {}}, ["spec.networking.calico.encapsulationMode"]),
    ],
)
def test_a_default_that_is_spelt_out_switches_no_pod_network(before, after, switched):
    move = Transition(None, spec(networking=before), spec(networking=after))
    assert [risk.resource for risk in network.pod_network_switched(move)] == switched


def test_a_range_is_new_exactly_if_it_admits_a_new_address():
    chance = random.Random(1)

    def ranges():
        return [f"192.0.2.{chance.randrange(16)}/{chance.randint(28, 32)}" for _each in range(chance.randrange(6))]

    def addresses(*sources):
        return {address for source in sources for address in ipaddress.ip_network(source, strict=False)}

    for _round in range(500):
        old, new = ranges(), ranges()
        assert exposure.uncovered(new, old) == [source for source in new if addresses(source) - addresses(*old)]


def test_the_manual_lists_every_risk_in_the_right_table():
    page = (Path(__file__).parents[3] / "docs/risks.md").read_text()
    sections = dict(section.split("\n", 1) for section in page.split("\n## ")[1:])
    for title, needs_approval in (("Risks that need approval", True), ("Risks that are only flagged", False)):
        listed = re.findall(r"^\| `([a-z-]+)` \|", sections[title], re.MULTILINE)
        assert listed == [hazard.value for hazard in Hazard if hazard.needs_approval == needs_approval]
