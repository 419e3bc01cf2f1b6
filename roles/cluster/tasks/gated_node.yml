---
- name: Take one step of the roll
  when: not _cluster_is_stopped
  vars:
    cluster_group: "{{ cluster_node.group }}"
    _cluster_later: "{{ _cluster_queue[_cluster_position + 1 :] }}"
    _cluster_is_first_of_group: "{{ cluster_group not in _cluster_queue[:_cluster_position] | map(attribute='group') }}"
    # Outdated instances must leave a warm pool before their group draws on it.
    _cluster_warm: "{{ _cluster_gated_plan.replaced | selectattr('warm', 'defined') | list if _cluster_position == 0 else [] }}"
    _cluster_step_options:
      name: "{{ cluster_result.name }}"
      instances: "{{ (_cluster_warm | list + [cluster_node]) | map(attribute='id') | list }}"
      boot_ahead: "{{ _cluster_later | map(attribute='id') | list }}"
      soak_time: "{{ _cluster_gated_options.soak_time | default(0) if _cluster_is_first_of_group else 0 }}"
      max_duration: null
  block:
    - name: Stop at max_duration
      ansible.builtin.debug:
        msg: The roll stopped at max_duration. Run it again to go on.
      when:
        - _cluster_gated_options.max_duration | default(none) is not none
        - now().timestamp() - _cluster_roll_started | float >= _cluster_gated_options.max_duration | float
      register: _cluster_overtime

    # Otherwise a gate could silence the alerts of a node that has gone, or that the deadline spares.
    - name: See whether the node can go now
      kopsible.kops.kops_rolling_update:
      module_defaults:
        kopsible.kops.kops_rolling_update: "{{ _cluster_gated_options | combine(_cluster_step_options) }}"
      check_mode: true
      changed_when: false
      when: _cluster_gates.cluster_before_node is truthy and _cluster_overtime is skipped
      register: _cluster_preview

    - name: Run the gate before the node
      ansible.builtin.include_tasks: "{{ _cluster_gate_files.cluster_before_node }}"
      when: cluster_node.id in _cluster_preview.replaced | default([]) | map(attribute='id')

    - name: Replace the node
      kopsible.kops.kops_rolling_update:
      module_defaults:
        kopsible.kops.kops_rolling_update: "{{ _cluster_gated_options | combine(_cluster_step_options) }}"
      when: _cluster_overtime is skipped
      register: _cluster_step

    - name: Note the step
      ansible.builtin.set_fact:
        _cluster_steps: "{{ _cluster_steps + [_cluster_step] }}"
      when: _cluster_step.finished | default(false)

    - name: Run the gate after the node
      ansible.builtin.include_tasks: "{{ _cluster_gate_files.cluster_after_node }}"
      vars:
        cluster_replacement: "{{ (_cluster_step.replaced | selectattr('id', 'eq', cluster_node.id) | first).replacement }}"
      when:
        - _cluster_gates.cluster_after_node is truthy
        - cluster_node.id in _cluster_step.replaced | default([]) | map(attribute='id')

    - name: Run the gate after the group
      ansible.builtin.include_tasks: "{{ _cluster_gate_files.cluster_after_group }}"
      vars:
        cluster_replaced: >-
          {{ _cluster_steps | map(attribute='replaced') | flatten
             | selectattr('group', 'eq', cluster_group) | rejectattr('warm', 'defined') | list }}
      when:
        - _cluster_gates.cluster_after_group is truthy
        - _cluster_step.finished | default(false)
        - cluster_group not in (_cluster_later + _cluster_gated_plan.remaining) | map(attribute='group')

    - name: Leave the other nodes for a later run
      ansible.builtin.set_fact:
        _cluster_is_stopped: true
      when: not _cluster_step.finished | default(false)
