---
- name: Refuse a gate that could not run
  ansible.builtin.fail:
    msg: >-
      {{ cluster_gate.key }}:
      {{ 'kops cannot pause between nodes; leave it out, or use the built-in engine.'
         if _cluster_gate_files[cluster_gate.key] is file else
         _cluster_gate_files[cluster_gate.key] ~ ' is no file; give the path of a task file, absolute or from the playbook.' }}
  loop: "{{ _cluster_gates | dict2items | selectattr('value') | list }}"
  loop_control:
    loop_var: cluster_gate
  when: _cluster_gate_files[cluster_gate.key] is not file or _cluster_connection.engine | default('') == 'kops'
