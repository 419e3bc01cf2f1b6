"""docs/aws-policy.json allows the calls that the code makes, and no others."""

import ast
import json
from pathlib import Path

import botocore.session
from botocore import xform_name

ROOT = Path(__file__).parents[3]
CODE = ROOT / "plugins/module_utils"
# The services that a file calls, if not EC2 alone. An operation counts for each one that has it.
SERVICES = {
    "autoscaling_groups": "autoscaling",
    "aws": "s3 sts",
    "balancing": "elbv2",
    "classic_load_balancers": "elb",
    "cloud": "ec2 sts",
    "dns_records": "route53",
    "dns_zones": "route53",
    "fleet": "autoscaling ec2",
    "iam_roles": "iam",
    "inspector": "ec2 elb elbv2",
    "instance_profiles": "iam",
    "launch_failures": "autoscaling",
    "load_balancers": "elbv2",
    "lookup": "iam s3",
    "machines": "ec2 ssm",
    "membership": "elb elbv2",
    "network_lookup": "ec2 route53",
    "occupants": "ec2 elb elbv2",
    "oidc_providers": "iam",
    "s3": "s3",
    "termination_queue": "events sqs",
}
# What each name that is put together at run time comes to.
COMPOSED = {
    ("autoscaling_groups", "attach_{}"): "attach_load_balancers attach_load_balancer_target_groups",
    ("autoscaling_groups", "detach_{}"): "detach_load_balancers detach_load_balancer_target_groups",
    ("iam_roles", "tag_{}"): "tag_role tag_instance_profile tag_open_id_connect_provider",
    ("iam_roles", "untag_{}"): "untag_role untag_instance_profile untag_open_id_connect_provider",
    ("network_lookup", "describe_{}"): "describe_subnets describe_vpcs",
    ("security_group_rules", "authorize_security_group_{}"): "authorize_security_group_egress "
    "authorize_security_group_ingress",
    ("security_group_rules", "revoke_security_group_{}"): "revoke_security_group_egress revoke_security_group_ingress",
    ("security_groups", "revoke_security_group_{}"): "revoke_security_group_egress revoke_security_group_ingress",
    ("vpcs", "describe_{}"): "describe_route_tables describe_security_groups describe_vpc_endpoints "
    "describe_vpc_peering_connections",
}
PREFIXES = {"elb": "elasticloadbalancing", "elbv2": "elasticloadbalancing"}
NAMED_OTHERWISE = {
    "s3:DeleteObjects": "s3:DeleteObject",
    "s3:GetBucketEncryption": "s3:GetEncryptionConfiguration",
    "s3:ListObjectVersions": "s3:ListBucketVersions",
    "s3:ListObjectsV2": "s3:ListBucket",
}
# AWS checks these on the way, although no call bears their name.
IMPLIED = {
    "ec2:DescribeAccountAttributes",
    "ec2:GetSecurityGroupsForVpc",
    "ec2:RunInstances",
    "iam:CreateServiceLinkedRole",
    "iam:PassRole",
    "s3:DeleteObjectVersion",
    "s3:GetObjectVersion",
    "s3:PutObjectAcl",
}


def names_in(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, ast.JoinedStr):
            shape = "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in node.values)
            if "_" in shape and shape.replace("{}", "").replace("_", "a").isalpha():
                yield from COMPOSED[path.stem, shape].split()


def needed():
    session = botocore.session.Session()
    operations = {
        service: {xform_name(name): name for name in session.get_service_model(service).operation_names}
        for service in set(" ".join(SERVICES.values()).split())
    }
    callers = ("_aws/*.py", "_aws/resources/*.py", "_sessions/aws.py", "_store/s3.py")
    for path in (path for pattern in callers for path in CODE.glob(pattern)):
        for name in names_in(path):
            services = [service for service in SERVICES.get(path.stem, "ec2").split() if name in operations[service]]
            is_call = "_" in name and any(name in known for known in operations.values())
            assert services or not is_call, f"add the service of {name} in {path.name} to SERVICES"
            for service in services:
                action = f"{PREFIXES.get(service, service)}:{operations[service][name]}"
                yield NAMED_OTHERWISE.get(action, action)


def test_the_documented_policy_is_what_the_code_needs():
    statements = json.loads((ROOT / "docs/aws-policy.json").read_text())["Statement"]
    assert {action for statement in statements for action in statement["Action"]} == {*needed(), *IMPLIED}
