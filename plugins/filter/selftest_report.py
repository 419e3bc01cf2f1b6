# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Ansible wants a plugin's documentation before its imports.
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: selftest_report
short_description: Turn the record of a self-test into a report that may be published
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - The role C(kopsible.kops.selftest) uses it. It adds the versions of Python and the libraries.
  - In each step's C(error), it hides every word that could be a secret or name an account.
options:
  _input:
    description: The record, with the C(name) of the cluster and its C(steps).
    type: dict
    required: true
  private:
    description: Values to hide whatever they look like, nested in any way. The clouds' variables are added to them.
    type: list
    elements: raw
    required: true
"""

EXAMPLES = r"""
- name: Show a report
  ansible.builtin.debug:
    msg: "{{ record | kopsible.kops.selftest_report(private=[kops_connection]) }}"
"""

RETURN = r"""
_value:
  description: The record with its errors made anonymous, and with C(versions).
  type: dict
"""

import os
import platform
from collections.abc import Callable, Iterator, Mapping
from importlib import metadata
from typing import Any

from ..module_utils._common.data import Json
from ..module_utils._common.libraries import OLDEST
from ..plugin_utils.anonymous import anonymous

_PRIVATE_VARIABLES = ("AWS_", "S3_", "GOOGLE_", "GCP_", "GCE_", "CLOUDSDK_", "OS_", "KOPS_STATE_STORE", "USER")


def selftest_report(record: Json, private: list[Any]) -> Json:
    variables = [value for name, value in os.environ.items() if name.startswith(_PRIVATE_VARIABLES)]
    values = set(_texts([private, variables, platform.node()]))
    steps = [
        {**step, "error": anonymous(str(step["error"]), values, record["name"])} if "error" in step else step
        for step in record["steps"]
    ]
    return {**record, "steps": steps, "versions": _versions()}


def _texts(value: Any) -> Iterator[str]:
    """A message may quote one part of an address, such as the bucket, so the parts count too."""
    if isinstance(value, str):
        yield value
        yield from value.rpartition("://")[2].split("/")
    elif isinstance(value, (Mapping, list)):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _texts(item)


def _versions() -> Json:
    versions = {"system": platform.system(), "python": platform.python_version()}
    for package in ("ansible-core", *OLDEST):
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            versions[package] = "missing"
    return versions


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"selftest_report": selftest_report}
