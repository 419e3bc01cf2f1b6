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


def test_the_variables_for_awx():
    text = (CHECKOUT / "playbooks/awx_setup.yml").read_text()
    spec = yaml.safe_load(text)[0]["tasks"][0]["ansible.builtin.validate_argument_spec"]["argument_spec"]
    assert ArgumentSpecValidator(spec).validate(load("awx.md#1")).error_messages == []


def test_the_result_of_a_failure():
    returned = yaml.safe_load(module("kops_cluster").RETURN)
    assert set(load("failures.md#1")) <= {"changed", "msg", *returned}


@pytest.mark.parametrize("name", [name for name in TEXTS if isinstance(load(name), list)])
def test_tasks_and_roles(name):
    for play in as_plays(load(name)):
        for task in play.get("tasks", ()):
            check_task(task, play.get("module_defaults", {}).get(GROUP, {}))
        for role in play.get("roles", ()):
            inline = {key: value for key, value in role.items() if key not in ("role", "vars")}
            check_role(role["role"], inline | role.get("vars", {}))
