"""Options that several modules share. The doc fragments describe them."""

from __future__ import annotations

from ansible.module_utils.basic import env_fallback

from .._common.data import Json


def option(kind: str, *variables: str, **more: object) -> Json:
    """An option that falls back on environment variables."""
    return {"type": kind, **more} | ({"fallback": (env_fallback, list(variables))} if variables else {})


# botocore itself reads the variables for the profile, the keys and the endpoint.
_AWS = {
    "profile": option("str"),
    "region": option("str", "AWS_REGION"),
    "access_key": option("str", no_log=False),
    "secret_key": option("str", no_log=True),
    "session_token": option("str", no_log=True),
    "assume_role": option("str", "KOPS_AWS_ROLE_ARN"),
    "endpoint_url": option("str", "AWS_URL"),
    "s3_endpoint": option("str", "S3_ENDPOINT"),
    "s3_region": option("str", "S3_REGION"),
    "s3_access_key": option("str", "S3_ACCESS_KEY_ID", no_log=False),
    "s3_secret_key": option("str", "S3_SECRET_ACCESS_KEY", no_log=True),
    "skip_region_check": option("bool", "SKIP_REGION_CHECK", default=False),
}

# google-auth itself reads GOOGLE_APPLICATION_CREDENTIALS.
_GCP = {
    "service_account_file": option("path", "GCP_SERVICE_ACCOUNT_FILE", "GCE_CREDENTIALS_FILE_PATH"),
    "service_account_contents": option("jsonarg", "GCP_SERVICE_ACCOUNT_CONTENTS", no_log=True),
    "access_token": option("str", "GCP_ACCESS_TOKEN", no_log=True),
    "impersonate_service_account": option("str", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"),
}

# openstacksdk itself reads the OS_* variables and clouds.yaml.
_OPENSTACK = {
    **{name: option("str") for name in ("cloud", "auth_url", "region_name", "username", "application_credential_id")},
    **{
        f"{owner}_{part}": option("str")
        for owner in ("project", "tenant", "domain", "user_domain", "project_domain")
        for part in ("name", "id")
    },
    "password": option("str", no_log=True),
    "application_credential_secret": option("str", no_log=True),
    "ca_cert": option("path"),
}

CONNECTION = {
    "state_store": option("str", "KOPS_STATE_STORE"),
    "aws": option(
        "dict",
        options=_AWS,
        apply_defaults=True,
        required_together=[("access_key", "secret_key"), ("s3_access_key", "s3_secret_key")],
    ),
    "gcp": option("dict", options=_GCP, apply_defaults=True),
    "openstack": option("dict", options=_OPENSTACK),
    "feature_flags": option("list", "KOPS_FEATURE_FLAGS", elements="str"),
    "mock": option("bool", default=False),
    "engine": option("str", choices=["builtin", "kops"], default="builtin"),
    "kops_binary": option("path", default="kops"),
}

KUBERNETES = {"api_server": option("str")}

DRAIN = {"drain_timeout": option("float", default=900), "settle_timeout": option("float", default=60)}

LEASE = {"lock_timeout": option("int", default=120), "reason": option("str")}

MANIFEST = {"src": option("path"), "template": option("list", elements="path"), "definition": option("raw")}

APPROVAL = {"plan_digest": option("str"), "allow_risks": option("list", elements="str")}

PLAN = {
    **APPROVAL,
    "apply": option("bool", default=True),
    "cloud_only": option("bool", default=False),
    "lifecycle_overrides": option("dict"),
    "allow_kops_upgrade": option("bool", default=False),
    "allow_kops_downgrade": option("bool", default=False),
}
