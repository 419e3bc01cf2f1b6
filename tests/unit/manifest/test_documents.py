import json
import random

import pytest
import yaml
from ansible_collections.kopsible.kops.plugins.module_utils._common import yaml_text
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._kube.documents import read_manifests
from ansible_collections.kopsible.kops.plugins.module_utils._kube.secrecy import scrubbed
from support.kube_objects import config_map, secret, thing

HEAD = "apiVersion: v1\nkind: Thing\nmetadata: {name: a}\n"


def bodies(definition):
    return [document.body for document in read_manifests(definition)]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0644", 420),
        ("0o644", 420),
        ("1e3", 1000),
        ("0.5", 0.5),
        ("y", True),
        ("off", False),
        ("'on'", "on"),
        ("12:30", "12:30"),
        ("2024-01-01", "2024-01-01"),
        ("=", "="),
        ("~", None),
    ],
)
def test_scalars_are_gos(text, value):
    (body,) = bodies(f"{HEAD}value: {text}")
    assert body["value"] == value and type(body["value"]) is type(value)


def test_lists_are_opened_and_empty_documents_skipped():
    typed = {"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "b"}, "data": {}}]}
    outer = {"apiVersion": "v1", "kind": "List", "items": [config_map("a"), typed]}
    custom = thing("example.com/v1", "AllowList", "c")
    text = "\ufeff---\n# nothing\n---\n" + yaml.safe_dump_all([outer, None, custom]).replace("\n", "\r\n")
    assert bodies(text) == [config_map("a"), config_map("b"), custom]


@pytest.mark.parametrize("seed", range(20))
def test_any_text_survives_yaml_and_json(seed):
    rng = random.Random(seed)
    pieces = [
        "y",
        "1e3",
        "0o7",
        "\\",
        "\\ud83d",
        "\U0001f600",
        "é",
        "\n",
        "\t",
        '"',
        ": ",
        "#",
        "/",
        "---",
        " ",
        "null",
    ]
    objects = [config_map(name, text="".join(rng.choices(pieces, k=rng.randrange(5)))) for name in ("a", "b")]
    assert bodies(yaml_text.dump_all(objects)) == objects
    assert bodies("".join(json.dumps(item, indent="\t") for item in objects)) == objects


BOMB = "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n},' * 10}]\n" for n in range(9))


@pytest.mark.parametrize(
    ("definition", "named"),
    [
        (HEAD + "kind: Other", "given twice"),
        ('{"kind": "a", "kind": "b"}', "given twice"),
        (HEAD + "k0: &k0 x\n" + BOMB, "limit"),
        (HEAD + "deep: " + "[" * 100 + "]" * 100, "levels"),
        (HEAD + "---\nkind: Thing", "document 2: apiVersion is missing"),
        ("app.yaml", "files go in src"),
        (config_map("../x"), "metadata.name"),
        (config_map("a", 7), "metadata.namespace"),
        (HEAD.replace("a}", "a, labels: {v: 1.0}}"), "metadata.labels.v is not text"),
        (secret("s", pin=1234), "stringData.pin is not text"),
        (thing("v1", "Secret", "s", data={"word": "planted!"}), "data.word is not base64"),
        (HEAD + "word: *planted", "line 4"),
        (HEAD + "word: !planted", "line 4"),
    ],
)
def test_faults_are_named_without_values(definition, named):
    with pytest.raises(Refused) as refusal:
        read_manifests(definition)
    assert named in str(refusal.value) and "planted" not in str(refusal.value)


def test_a_message_loses_each_spelling_of_a_secret():
    (body,) = bodies(secret("s", long='plan"ted', short="a"))
    message = scrubbed('said plan"ted, plan\\"ted, cGxhbiJ0ZWQ= and a', body)
    assert message == "said (redacted), (redacted), (redacted) and (redacted)"
