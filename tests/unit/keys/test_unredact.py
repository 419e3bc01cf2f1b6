import copy

import pytest
from ansible_collections.kopsible.kops.plugins.module_utils._common.errors import Refused
from ansible_collections.kopsible.kops.plugins.module_utils._operations.orchestration.unredact import unredacted
from ansible_collections.kopsible.kops.plugins.module_utils._plan.redact import shown
from ansible_collections.kopsible.kops.plugins.module_utils._spec.cluster import Cluster
from ansible_collections.kopsible.kops.plugins.module_utils._spec.parse import Manifest

SPEC = {
    "fileAssets": [{"name": "a", "content": "first"}, {"name": "b", "content": "second"}],
    "hooks": [{"name": "h", "execContainer": {"command": ["login", "third"]}}, {"manifest": "fourth"}],
    "assets": {"fileRepository": "https://ann:fifth@example.com"},
}
STORED = Cluster({"name": "test"}, SPEC)


def restored(edit):
    spec = shown(SPEC)
    edit(spec)
    return unredacted(Manifest(Cluster(STORED.metadata, spec)), STORED).cluster.spec


@pytest.mark.parametrize(
    "edit",
    [
        lambda spec: None,
        lambda spec: spec["fileAssets"].reverse(),
        lambda spec: spec["fileAssets"].pop(0),
        lambda spec: spec["fileAssets"][0].update(path="/etc/a"),
        lambda spec: spec["fileAssets"][1].update(content="a (redacted) text"),
        lambda spec: spec["hooks"][0]["execContainer"].update(image="other"),
    ],
)
def test_an_edit_means_the_same_with_and_without_the_secrets(edit):
    expected = copy.deepcopy(SPEC)
    edit(expected)
    assert restored(edit) == expected


@pytest.mark.parametrize(
    ("edit", "path"),
    [
        (lambda spec: spec["fileAssets"][0].update(name="c"), "spec.fileAssets[0].content"),
        (lambda spec: spec["hooks"][0]["execContainer"]["command"].pop(0), "spec.hooks[0].execContainer.command[0]"),
        (lambda spec: spec["hooks"][1].update(roles=["Node"]), "spec.hooks[1].manifest"),
        (
            lambda spec: spec["assets"].update(fileRepository="https://ann:(redacted)@other"),
            "spec.assets.fileRepository",
        ),
    ],
)
def test_a_secret_is_never_guessed(edit, path):
    with pytest.raises(Refused) as caught:
        restored(edit)
    assert [problem.path for problem in caught.value.problems] == [path]
