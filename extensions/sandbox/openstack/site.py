"""The names that the sandbox's OpenStack goes by."""

from __future__ import annotations

import re
from pathlib import Path

DOMAIN = "openstack.sandbox.test"
HOSTS = rf"(keystone|nova|neutron|cinder|glance|octavia|designate|swift)\.{re.escape(DOMAIN)}"
REGION = "RegionOne"
ZONES = ("zone-a", "zone-b", "zone-c")
PROJECT_NAME, PROJECT_ID = "sandbox", "5a4db0c5" * 4
USER_NAME, USER_ID, PASSWORD = "sandbox", "05e405e4" * 4, "sandbox-password"
CREDENTIAL_ID, CREDENTIAL_SECRET = "sandbox-credential", "sandbox-secret"


def environment(_folder: Path) -> dict[str, str]:
    return {
        "OS_AUTH_URL": f"https://keystone.{DOMAIN}/v3",
        "OS_USERNAME": USER_NAME,
        "OS_PASSWORD": PASSWORD,
        "OS_PROJECT_NAME": PROJECT_NAME,
        "OS_REGION_NAME": REGION,
        **dict.fromkeys(("OS_DOMAIN_NAME", "OS_USER_DOMAIN_NAME", "OS_PROJECT_DOMAIN_NAME"), "Default"),
    }
