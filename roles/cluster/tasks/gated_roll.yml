---
# Ansible runs no task inside another, so the roll is planned once and then made in steps of one instance.
- name: List the instances to replace
  kopsible.kops.kops_rolling_update:
    name: "{{ cluster_result.name }}"
    boot_ahead: []
  module_defaults:
    kopsible.kops.kops_rolling_update: "{{ _cluster_gated_options }}"
  check_mode: true
  changed_when: false
  register: _cluster_gated_plan

- name: Line them up, group by group
  ansible.builtin.set_fact:
    _cluster_queue: >-
      {%- set serving = _cluster_gated_plan.replaced | rejectattr('warm', 'defined') | list -%}
      {%- set queue = [] -%}
      {%- for group in serving | map(attribute='group') | unique -%}
      {%- set _ = queue.extend(serving | selectattr('group', 'eq', group)) -%}
      {%- endfor -%}
      {{ queue }}
    _cluster_steps: []
    _cluster_tidying: {}
    _cluster_is_stopped: false
    _cluster_roll_started: "{{ now().timestamp() }}"

- name: Take the steps, and say how far they came
  block:
    - name: Replace each between its gates
      ansible.builtin.include_tasks: gated_node.yml
      loop: "{{ _cluster_queue }}"
      loop_control:
        loop_var: cluster_node
        index_var: _cluster_position
        label: "{{ cluster_node.node or cluster_node.id }}"

    # This is for warm pools, groups that others drain, and what an interrupted run has left.
    - name: Do the part of the roll that drains no node
      kopsible.kops.kops_rolling_update:
        name: "{{ cluster_result.name }}"
        max_nodes: 0
        force: false
      module_defaults:
        kopsible.kops.kops_rolling_update: "{{ _cluster_gated_options }}"
      when: _cluster_queue | length == 0 or (_cluster_gated_plan.remaining | length > 0 and not _cluster_is_stopped)
      register: _cluster_tidying
  always:
    - name: Join the steps into one result
      ansible.builtin.set_fact:
        "{{ _cluster_gated_result }}":
          name: "{{ cluster_result.name }}"
          changed: "{{ _results | select('changed') | list | length > 0 }}"
          replaced: "{{ _results | map(attribute='replaced') | flatten }}"
          restored: "{{ _results | map(attribute='restored') | flatten }}"
          remaining: "{{ _remaining }}"
          finished: "{{ _remaining | length == 0 }}"
          plan: "{{ _cluster_gated_plan.plan }}"
          plan_digest: "{{ _cluster_gated_plan.plan_digest }}"
          summary: "{{ _results | map(attribute='summary') | join('\n') }}"
      vars:
        _results: "{{ (_cluster_steps + [_cluster_tidying]) | selectattr('replaced', 'defined') | list }}"
        _remaining: "{{ _cluster_queue[_cluster_steps | length :] + _cluster_gated_plan.remaining }}"
