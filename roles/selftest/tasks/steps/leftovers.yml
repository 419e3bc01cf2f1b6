---
# A cloud may list a deleted resource for a little longer.
- name: Look for what is left
  kopsible.kops.kops_leftovers_info:
    name: "{{ _selftest_name }}"
  module_defaults:
    kopsible.kops.kops_leftovers_info: "{{ _selftest_cluster }}"
  register: _selftest_left
  until: _selftest_deletion is failed or _selftest_left.resources | default(none) == []
  retries: 6
  delay: 10
  ignore_errors: true

- name: See that nothing is left
  ansible.builtin.fail:
    msg: >-
      {% if _selftest_left.resources is undefined %}{{ _selftest_left.msg }}{% else %}
      {{ _selftest_left.files | length }} files and {{ _selftest_left.resources | length }} resources are left:
      {{ _selftest_left.resources | map(attribute='kind') | unique | join(', ') }}{% endif %}
  when: _selftest_left is failed or _selftest_left.files != []
