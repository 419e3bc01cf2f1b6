---
# Given among cluster_options, these must reach the other modules too.
_cluster_shared_names: [state_store, aws, gcp, openstack, feature_flags, mock, engine, kops_binary]
_cluster_given: "{{ cluster_options | dict2items }}"
_cluster_connection: >-
  {{ cluster_connection | combine(_cluster_given | selectattr('key', 'in', _cluster_shared_names) | items2dict) }}
_cluster_api: "{{ cluster_options.api_server | default(cluster_api_server) }}"
_cluster_access: "{{ _cluster_connection | combine({'api_server': _cluster_api} if _cluster_api else {}) }}"
# On OpenStack a roll applies the spec, and must then spare what somebody else manages.
_cluster_roll_names: [lifecycle_overrides, drain_timeout, settle_timeout, lock_timeout, allow_risks, reason]
_cluster_roll: >-
  {{ _cluster_access
     | combine(_cluster_given | selectattr('key', 'in', _cluster_roll_names) | items2dict, _cluster_approval,
               cluster_roll_options) }}
# Check mode has applied nothing, so there the digest does not cover a roll yet.
_cluster_approval: >-
  {{ {'plan_digest': cluster_options.plan_digest, 'approved_instances': cluster_approved_instances}
     if cluster_options.plan_digest | default(none) is not none and not ansible_check_mode else {} }}
# Only the roll can check its own options, and they may force it.
_cluster_may_be_settled: "{{ cluster_roll | bool and cluster_roll_options | length == 0 and not ansible_check_mode }}"
_cluster_manifest: "{{ _cluster_access | combine(_cluster_given | selectattr('key', 'eq', 'allow_risks') | items2dict) }}"
_cluster_store: >-
  {{ _cluster_connection
     | combine(_cluster_given | selectattr('key', 'eq', 'project') | items2dict, {'update': false}, cluster_store_options) }}
# Whether the latest apply left workers waiting for the control plane.
_cluster_upgrading: "{{ cluster_workers_result.waiting_groups | default(cluster_result.waiting_groups) | length > 0 }}"
# Whether the plan outdates any instance. A group that has no count may have some.
_cluster_outdates: >-
  {{ (cluster_result.needs_roll | list + cluster_result.waiting_groups)
     | difference(cluster_result.outdated_instances | dict2items | rejectattr('value') | map(attribute='key') | list)
     | length > 0 }}
_cluster_gates:
  cluster_before_node: "{{ cluster_before_node }}"
  cluster_after_node: "{{ cluster_after_node }}"
  cluster_after_group: "{{ cluster_after_group }}"
# Ansible would look for a relative path among this role's own files first.
_cluster_gate_files:
  cluster_before_node: "{{ [playbook_dir, cluster_before_node | expanduser] | path_join }}"
  cluster_after_node: "{{ [playbook_dir, cluster_after_node | expanduser] | path_join }}"
  cluster_after_group: "{{ [playbook_dir, cluster_after_group | expanduser] | path_join }}"
_cluster_is_gated: "{{ _cluster_gates.values() | select | list | length > 0 and not ansible_check_mode }}"
_cluster_terraform_names: [lock_timeout, allow_risks, plan_digest, reason]
_cluster_terraform: >-
  {{ _cluster_connection
     | combine(_cluster_given | selectattr('key', 'in', _cluster_terraform_names) | items2dict,
               {'name': cluster_result.name, 'binary': cluster_terraform_binary,
                'path': cluster_terraform_path or cluster_options.out}) }}
_cluster_module_prefix: "{{ 'module.' ~ cluster_terraform_module ~ '.' if cluster_terraform_module else '' }}"
# Whether the output holds something that a roll or a wait would need, and that somebody else has yet to apply.
_cluster_delegated: "{{ cluster_result.plan.delegated | default([]) }}"
_cluster_awaits_pipeline: >-
  {{ cluster_result.apply_first is defined and cluster_terraform_binary | length == 0
     and (cluster_result is changed or 'create' in _cluster_delegated | map(attribute='action')
          or _cluster_delegated | selectattr('kind', 'in', ['file', 'ManagedFile']) | list | length > 0) }}
