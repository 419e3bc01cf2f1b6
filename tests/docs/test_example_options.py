"""Every example uses only options and variables that exist, with values that they take."""

import importlib

import pytest
import yaml
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from support.examples import TEXTS, as_plays, load
from support.playbooks import CHECKOUT

PREFIX = "kopsible.kops."
GROUP = f"group/{PREFIX}kops"


def module(name):
    return importlib.import_module(f"ansible_collections.kopsible.kops.plugins.modules.{name}")


def check_task(task, defaults):
    if role := task.get("ansible.builtin.include_role"):
        check_role(role["name"], task.get("vars", {}))
    for key in [key for key in task if key.startswith(PREFIX)]:
        operation = module(key.removeprefix(PREFIX)).OPERATION
        validator = ArgumentSpecValidator(operation.argument_spec, **operation.rules)
        assert validator.validate(defaults | (task[key] or {})).error_messages == []


def check_role(name, variables):
    specs = yaml.safe_load((CHECKOUT / "roles" / name.removeprefix(PREFIX) / "meta/argument_specs.yml").read_text())
    assert set(variables) <= set(specs["argument_specs"]["main"]["options"])


@pytest.mark.parametrize("name", [name for name in TEXTS if isinstance(load(name), list)])
def test_tasks_and_roles(name):
    for play in as_plays(load(name)):
        for task in play.get("tasks", ()):
            check_task(task, play.get("module_defaults", {}).get(GROUP, {}))
        for role in play.get("roles", ()):
            inline = {key: value for key, value in role.items() if key not in ("role", "vars")}
            check_role(role["role"], inline | role.get("vars", {}))
