# Copyright: The kopsible.kops contributors
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: kops
short_description: The kOps clusters of a state store, or their instances
version_added: 0.1.0
author: The kopsible.kops contributors (@kopsible)
description:
  - Reads a YAML file whose name ends in C(kops.yml) or C(kops.yaml). The connection options may hold templates.
  - With O(hosts=clusters), each cluster is a host whose tasks run on the controller, so that forks and AWX's job slices
    spread a fleet. They are in the groups C(kops_clusters) and C(kops_cloud_<cloud>).
  - With O(hosts=instances), each running instance is a host named C(<instance>.<cluster>), in the groups
    C(kops_instances), C(kops_cloud_<cloud>), C(kops_cluster_<cluster>), C(kops_role_<role>), C(kops_group_<group>) and
    C(kops_zone_<zone>).
  - A cluster that cannot be read is a warning and hides no other. Such a result is not cached.
  - The host variables start with C(kops_). They hold no credentials, and nothing secret from a spec.
extends_documentation_fragment:
  - kopsible.kops.common
  - ansible.builtin.constructed
  - ansible.builtin.inventory_cache
options:
  plugin:
    description: Marks the file as one for this plugin.
    type: str
    required: true
    choices: [kopsible.kops.kops]
  # Replaces the fragment's suboptions, of which one has a type that only a module may document.
  gcp:
    description: How to reach Google Cloud, with the same keys as O(kopsible.kops.kops_cluster#module:gcp).
    type: dict
    suboptions: {}
  hosts:
    description: What to list.
    type: str
    choices: [clusters, instances]
    default: clusters
  clusters:
    description: The names of the clusters to read, with the wildcards of a shell.
    type: list
    elements: str
    default: ["*"]
  network:
    description:
      - Where Ansible runs. From V(outside), an instance is reached through its cluster's bastion. Without a bastion, it
        is reached at its public address, if it has one.
      - From V(inside) the clusters' networks, as over a VPN, it is reached directly at its private address.
      - With V(ssm), ssh reaches instances on AWS through Systems Manager. That needs the AWS CLI with its Session
        Manager plugin, and the SSM agent and its policy on the instances.
      - With V(iap), ssh reaches instances on Google Cloud through the Identity-Aware Proxy. That needs the gcloud CLI,
        and a firewall rule that admits C(35.235.240.0/20) to port 22.
      - With either, an instance on another cloud is reached as from V(outside).
    type: str
    choices: [outside, inside, ssm, iap]
    default: outside
  bastion_user:
    description: The user on the bastion. By default, the same as on the instance.
    type: str
"""

EXAMPLES = r"""
# fleet.kops.yml: the clusters, also grouped by a label
plugin: kopsible.kops.kops
state_store: s3://kops-state
keyed_groups:
  - key: kops_cloud_labels.team
    prefix: team

---
# machines.kops.yml: the instances of some clusters, remembered for five minutes
plugin: kopsible.kops.kops
state_store: s3://kops-state
hosts: instances
clusters: ["*.prod.example.com"]
compose:
  ansible_user: "'ubuntu'"
cache: true
cache_plugin: ansible.builtin.jsonfile
cache_connection: ~/.cache/kops-inventory
cache_timeout: 300
"""

# It acts on import, and must come before the engine.
from ..plugin_utils import bytecode  # noqa: F401  # pylint: disable=unused-import

# isort: split
import hashlib
import json
import re
from fnmatch import fnmatchcase
from typing import Any

from ansible import template as templating
from ansible.errors import AnsibleParserError
from ansible.module_utils.common.arg_spec import ArgumentSpecValidator
from ansible.plugins.inventory import BaseInventoryPlugin, Cacheable, Constructable
from ansible.utils.unsafe_proxy import wrap_var

from ..module_utils._ansible.operation import Operation, plain
from ..module_utils._ansible.options import CONNECTION, option
from ..module_utils._common.data import Json, without_none
from ..module_utils._operations.fleet.inventory import read_inventory
from ..plugin_utils.hosts import Host, cluster_hosts, group_names, instance_hosts
from ..plugin_utils.masking import masked
from ..plugin_utils.tunnels import Tunnel

_OPERATION = Operation(
    {**CONNECTION, "hosts": option("str"), "clusters": option("list", elements="str")}, read_inventory
)
# Before ansible-core 2.19, all plain text is trusted.
_CONTROLLER_PYTHON = getattr(templating, "trust_as_template", str)("{{ ansible_playbook_python }}")


class InventoryModule(BaseInventoryPlugin, Constructable, Cacheable):  # type: ignore[misc]
    NAME = "kopsible.kops.kops"

    def verify_file(self, path: str) -> bool:
        return path.endswith(("kops.yml", "kops.yaml")) and bool(super().verify_file(path))

    def parse(self, inventory: Any, loader: Any, path: str, cache: bool = True) -> None:
        super().parse(inventory, loader, path, cache)
        self._check(self._read_config_data(path))
        found = self._found(path, may_reuse=cache)
        for name, message in found["unreadable"].items():
            self.display.warning(f"{name} cannot be read: {message}")
        stored = [*found["clusters"], *found["unreadable"]]
        for pattern in map(str, self.templar.template(self.get_option("clusters"))):
            if not any(fnmatchcase(name, pattern) for name in stored):
                self.display.warning(f"No cluster in {found['connection']['state_store']} matches {pattern!r}.")
        if self.get_option("hosts") == "clusters":
            hosts = list(cluster_hosts(found))
        else:
            network, aws = self.get_option("network"), self.templar.template(self.get_option("aws")) or {}
            tunnel = Tunnel(network, aws.get("profile"))
            hosts = list(instance_hosts(found, network != "inside", self.get_option("bastion_user"), tunnel))
        names = group_names([self.get_option("hosts"), *(group for host in hosts for group in host.groups)])
        for group in names.values():
            inventory.add_group(group)
        for host in hosts:
            self._add(host, [names[group] for group in host.groups])

    def _check(self, config: Json) -> None:
        """Ansible ignores a misspelt option, which here could mean another store or all clusters."""
        if unknown := sorted(set(map(str, config)) - set(self.get_options())):
            raise AnsibleParserError(
                f"Unknown options: {', '.join(unknown)}. See ansible-doc -t inventory {self.NAME}."
            )
        if not re.fullmatch(r"\w[\w.-]*", self.get_option("bastion_user") or "unset"):
            raise AnsibleParserError("bastion_user is no user name. Use letters, digits, '.', '_' and '-'.")

    def _found(self, path: str, may_reuse: bool) -> Json:
        self.templar.available_variables = self._vars
        given = {name: self.templar.template(self.get_option(name)) for name in _OPERATION.argument_spec}
        checked = ArgumentSpecValidator(_OPERATION.argument_spec).validate(without_none(plain(given)))
        params, secrets = checked.validated_parameters, checked._no_log_values
        if checked.error_messages:
            unsupported = "Unsupported options: " if checked.unsupported_parameters else ""
            raise AnsibleParserError(masked(unsupported + " ".join(checked.error_messages), secrets))
        # One file can stand for several stores, by a template or by KOPS_STATE_STORE.
        question = json.dumps(masked(params, secrets), sort_keys=True)
        key = f"{self.get_cache_key(path)}_{hashlib.sha256(question.encode()).hexdigest()[:16]}"
        if may_reuse and self.get_option("cache") and (cached := self._cache.get(key)):
            return dict(cached)
        found = _OPERATION.execute(params, lambda line: self.display.vvv(masked(line, secrets)))
        if found.get("failed"):
            raise AnsibleParserError(masked(found["msg"], secrets))
        found["unreadable"] = masked(found["unreadable"], secrets)
        if self.get_option("cache"):
            self._cache[key] = None if found["unreadable"] else found
        return found

    def _add(self, host: Host, groups: list[str]) -> None:
        # Whoever can write a label must not be able to run a template.
        variables = wrap_var({f"kops_{name}": value for name, value in host.facts.items()} | host.connection)
        if not host.connection:
            variables |= {"ansible_connection": "local", "ansible_python_interpreter": _CONTROLLER_PYTHON}
        for group in groups:
            self.inventory.add_host(host.name, group)
        for name, value in variables.items():
            self.inventory.set_variable(host.name, name, value)
        strict = self.get_option("strict") and "error" not in host.facts
        self._set_composite_vars(self.get_option("compose"), variables, host.name, strict)
        self._add_host_to_composed_groups(self.get_option("groups"), variables, host.name, strict)
        self._add_host_to_keyed_groups(self.get_option("keyed_groups"), variables, host.name, strict)
