---
- name: Stop if the roll has left instances
  ansible.builtin.assert:
    that: cluster_roll_result.finished | default(false)
    fail_msg: "The roll of {{ kops_cluster }} is not finished, so no further wave starts. Run the playbook again to go on."
    quiet: true

- name: Let the wave soak
  ansible.builtin.wait_for:
    timeout: "{{ fleet_rollout_soak_time }}"
  when: fleet_rollout_soak_time | default(0) | int > 0
  run_once: true # noqa: run-once[task] (once for each wave)

# A fault may show only after a while, so the earlier waves count too. This wave's hosts share them out.
- name: Wait until the clusters that have the change are healthy # noqa: jinja[invalid]
  kopsible.kops.kops_status_info:
    name: "{{ hostvars[item].kops_cluster }}"
    wait: true
    wait_timeout: "{{ cluster_wait_timeout | default(omit) }}"
  module_defaults:
    kopsible.kops.kops_status_info: "{{ kops_connection | default({}) }}"
  vars:
    _fleet_rollout_so_far: "{{ ansible_play_hosts_all[: ansible_play_hosts_all.index(ansible_play_batch[-1]) + 1] }}"
  loop: "{{ _fleet_rollout_so_far[ansible_play_batch.index(inventory_hostname) :: ansible_play_batch | length] }}"

- name: Run your own gate
  ansible.builtin.include_tasks: "{{ fleet_rollout_gate }}"
  when: fleet_rollout_gate is defined
