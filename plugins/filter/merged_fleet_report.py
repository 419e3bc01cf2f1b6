# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# Ansible wants a plugin's documentation before its imports.
# ruff: noqa: E402

from __future__ import annotations

DOCUMENTATION = r"""
name: merged_fleet_report
short_description: Merge the fleet reports of several state stores
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - The playbook C(kopsible.kops.fleet_report) uses it. A store whose task failed is listed as unreadable.
options:
  _input:
    description: The results of M(kopsible.kops.kops_fleet_info). At least one must have succeeded.
    type: list
    elements: dict
    required: true
  stores:
    description: For each result, the store's address or the task's options.
    type: list
    elements: raw
    required: true
"""

EXAMPLES = r"""
- name: Count the clusters of all the stores
  ansible.builtin.debug:
    msg: "{{ (checks.results | kopsible.kops.merged_fleet_report(stores)).summary }}"
"""

RETURN = r"""
_value:
  description: A result as of one store, and the list C(state_stores).
  type: dict
"""

from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils._common.data import Json
from ..module_utils._plan.redact import shown_text


def merged_fleet_report(results: list[Json], stores: list[Any]) -> Json:
    addresses = [result.get("state_store") or _address(store) for result, store in zip(results, stores, strict=True)]
    read = [result for result in results if not result.get("failed")]
    unreadable = [entry for result in read for entry in result["unreadable"]]
    unreadable += (
        {"name": address, "state_store": address, "message": result["msg"]}
        for result, address in zip(results, addresses, strict=True)
        if result.get("failed")
    )
    summary = {level: sum(result["summary"][level] for result in read) for level in read[0]["summary"]}
    return {
        "state_store": ", ".join(dict.fromkeys(addresses)),
        "state_stores": list(dict.fromkeys(addresses)),
        "checked_at": max(result["checked_at"] for result in read),
        "summary": summary | {"unreadable": len(unreadable)},
        "clusters": sorted((entry for result in read for entry in result["clusters"]), key=lambda entry: entry["name"]),
        "unreadable": unreadable,
    }


def _address(store: Any) -> str:
    return shown_text(str(store.get("state_store", "the default store") if isinstance(store, Mapping) else store))


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"merged_fleet_report": merged_fleet_report}
