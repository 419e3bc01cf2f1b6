"""Filling the sandbox with many clusters, without the cost of a playbook for each."""

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible_collections.kopsible.kops.plugins.modules.kops_cluster import OPERATION


def converge(documents, **options):
    given = {"definition": documents, "mock": True, **options}
    params = ArgumentSpecValidator(OPERATION.argument_spec).validate(given).validated_parameters
    result = OPERATION.execute(params, lambda message: None)
    assert not result.get("failed"), result["msg"]
    return result
