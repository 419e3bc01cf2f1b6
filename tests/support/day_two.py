"""Steps that the tests of a running cluster share."""

from .manifests import NAME
from .playbooks import task

HEALTHY = task("kops_status_info", name=NAME, wait=True, wait_timeout=240)


def present(documents, **options):
    return task("kops_cluster", definition=documents, **options)


def instance_group(name, **options):
    return task("kops_instance_group", cluster=NAME, name=name, **options)


def roll(**options):
    return task("kops_rolling_update", name=NAME, control_plane_stable_time=0, **options)


def role(which, /, **variables):
    prefixed = {f"{which}_{key}": value for key, value in {"connection": {"mock": True}, **variables}.items()}
    return {"ansible.builtin.include_role": {"name": f"kopsible.kops.{which}"}, "vars": prefixed}


def planned(result, part="changes"):
    return {(change["action"], change["kind"], change["name"]) for change in result["plan"][part]}


def scaling_groups(sandbox):
    listed = sandbox.aws("autoscaling").describe_auto_scaling_groups()["AutoScalingGroups"]
    return {item["AutoScalingGroupName"].partition(".")[0]: item for item in listed}
