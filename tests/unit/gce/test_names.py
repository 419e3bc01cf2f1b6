import random
import re
import string
from urllib.parse import unquote

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._model import gce_names as names
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster, Group


def named(name):
    return Cluster({"name": name}, {})


def test_short_names_stay_whole():
    cluster = named("demo.k8s.local")
    assert names.suffixed(cluster, "api") == "api-demo-k8s-local"
    assert names.role_tag(cluster, "node") == "demo-k8s-local-k8s-io-role-node"
    assert names.group_manager_name(cluster, Group({"name": "web"}, {}), "us-east1-b") == "b-web-demo-k8s-local"


def test_long_names_are_valid_and_stay_distinct():
    rng, group = random.Random(1), Group({"name": "web"}, {})
    start = "a" * 60
    made = []
    for number in range(200):
        cluster = named(f"{start}{number}.{''.join(rng.choices(string.ascii_lowercase, k=rng.randint(1, 40)))}.com")
        made += [
            names.suffixed(cluster, "nodeport-external-to-node-ipv6"),
            names.role_tag(cluster, "control-plane"),
            names.group_manager_name(cluster, group, "us-east1-b"),
            names.template_prefix(cluster, "web") + "-1800000000",
        ]
        assert len(names.suffixed(cluster, "control-plane", 30)) == 30
    assert len(set(made)) == len(made)
    assert all(re.fullmatch(r"[a-z][-a-z0-9]{0,61}[a-z0-9]", name) for name in made)


def test_a_stem_that_leaves_no_room_is_refused():
    with pytest.raises(Refused, match="shorten"):
        names.suffixed(named("demo.k8s.local"), "s" * 53)


@pytest.mark.parametrize("text", ["a/a", "us-east1-b/us-east1-b", "A.größe"])
def test_an_encoded_label_is_valid_and_decodes(text):
    label = names.encoded_label(text)
    assert names.is_valid_label("key", label) and unquote(label.replace("-", "%")) == text


@pytest.mark.parametrize(("key", "value"), [("Team", "a"), ("a/b", "c"), ("1a", "b"), ("a", "x y"), ("a", "x" * 64)])
def test_invalid_labels(key, value):
    assert not names.is_valid_label(key, value)


def test_zone_shares_add_up_and_never_fall_as_the_count_grows():
    for zones in range(1, 5):
        for count in range(12):
            shares, more = names.zone_shares(count, zones), names.zone_shares(count + 1, zones)
            assert sum(shares) == count and shares == sorted(shares, reverse=True)
            assert all(now <= later for now, later in zip(shares, more, strict=True))
