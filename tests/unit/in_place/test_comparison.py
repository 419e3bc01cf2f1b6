"""What counts as booting differently, and what a node is told."""

import random

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._model.blueprint import amendments
from ansible_collections.kopsible.kops.plugins.module_utils._node.outline import outline_of
from ansible_collections.kopsible.kops.plugins.module_utils._openstack.marks import blueprint_of, boot_marks


def outline(taints=(), labels=None, **config):
    kubelet = {"maxPods": 50, "taints": list(taints), "nodeLabels": labels}
    return outline_of(yaml_text.dump({"KubeletConfig": kubelet, **config}).encode())


def test_labels_and_harmless_taints_are_settings_and_all_else_is_booted():
    plain, marked = outline(), outline(["a=b:NoSchedule", "a:PreferNoSchedule"], {"x.io/y": ""})
    assert marked.settings == {"nodeLabels.x.io/y": "", "taints.a:NoSchedule": "b", "taints.a:PreferNoSchedule": ""}
    assert plain.digest != marked.digest and plain.boot_differences(marked) == []
    other = outline(["a=b:NoExecute"], FileAssets=[{"path": "/p", "content": "hunter2"}])
    assert plain.boot_differences(other) == ["FileAssets", "KubeletConfig.taints"] and "hunter2" not in repr(other)


@pytest.mark.parametrize(
    ("config", "need"),
    [
        ({"Networking": {"cilium": {}}}, ""),
        ({"Networking": {"flannel": {}}}, "load its network's kernel module"),
        ({"UsesKubenet": True}, "load its network's kernel module"),
        ({"VolumeMounts": [{"device": "/dev/xvdd"}]}, "mount its volumes"),
    ],
)
def test_what_a_reboot_without_nodeup_would_lose_is_named(config, need):
    assert outline(**config).needs_nodeup_for == need


@pytest.mark.parametrize("data", [b"{", b"text", b"KubeletConfig: {taints: [1]}"])
def test_a_damaged_configuration_has_no_outline(data):
    assert outline_of(data) is None


@pytest.mark.parametrize("seed", range(50))
def test_amendments_lead_from_any_half_done_state_to_the_wanted_one(seed):
    chance = random.Random(seed)

    def some():
        return {name: chance.choice(["", "1"]) for name in "abcde" if chance.random() < 0.6}

    given, abandoned, wanted = some(), some(), some()
    begun = amendments(given, abandoned)
    actual = given | {"theirs": "1"} | {name: value for name, value in begun.items() if chance.random() < 0.5}
    actual |= amendments(given | dict.fromkeys(begun), wanted)
    assert {name: value for name, value in actual.items() if value is not None} == wanted | {"theirs": "1"}


def test_a_server_tells_the_specs_tags_from_other_metadata():
    metadata = {"team": "a", "theirs": "b"} | boot_marks("boot", "config", ["team"])
    assert blueprint_of(metadata).settings == {"tags.team": "a"}
    assert boot_marks("boot", "config", map(str, range(52))) == {}
