---
- name: Replace both instances
  kopsible.kops.kops_rolling_update:
    name: "{{ _selftest_name }}"
    force: true
    health_timeout: "{{ selftest_timeout }}"
  register: _selftest_roll

- name: See that both were replaced
  ansible.builtin.fail:
    msg: "The roll replaced {{ _selftest_roll.replaced | length }} of 2 instances."
  when: _selftest_roll.replaced | length != 2

- name: See that the cluster is healthy again
  ansible.builtin.import_tasks: health.yml
