"""Every option of every module reaches its use case as a field."""

import importlib
import pkgutil
from dataclasses import FrozenInstanceError
from typing import get_type_hints

import pytest
from ansible_collections.kopsible.kops.plugins import modules
from ansible_collections.kopsible.kops.plugins.module_utils._ansible.typed import typed
from ansible_collections.kopsible.kops.plugins.module_utils._operations.task import Task
from ansible_collections.kopsible.kops.plugins.module_utils._plan.plan import Change, Plan
from ansible_collections.kopsible.kops.plugins.module_utils._plan.values import Key

# The action plugins turn these into other options. An archive is read by the module itself.
FILES = {"src", "template", "recursive"}
SUBOPTIONS = {"aws", "gcp", "openstack"}


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(modules.__path__)])
def test_no_option_is_dropped(name):
    operation = importlib.import_module(f"{modules.__name__}.{name}").OPERATION
    files = set() if name == "kops_backup" else FILES
    given = {option: f"<{option}>" for option in operation.argument_spec.keys() - files - SUBOPTIONS}
    task = typed(get_type_hints(operation.run)["task"], given)
    kept = repr(vars(task))  # A secret is left out of the task's own text.
    assert [value for value in given.values() if value not in kept] == []


def test_suboptions_are_typed_and_null_means_the_default():
    task = typed(Task, {"aws": {"profile": "a"}, "openstack": {"cloud": "b", "username": "c"}, "allow_risks": None})
    assert (task.aws.profile, task.openstack.cloud, task.openstack.auth) == ("a", "b", {"username": "c"})
    assert task.allow_risks == ()


def test_skipping_a_change_leaves_the_first_plan_as_it_was():
    first, second = Change("create", Key("vm", "a")), Change("create", Key("vm", "b"))
    plan = Plan({}, (first, second))
    narrowed = plan.skipping([second])
    assert (narrowed.changes, narrowed.skipped) == ((first,), (second,))
    assert plan == Plan({}, (first, second))
    with pytest.raises(FrozenInstanceError):
        plan.changes = ()
