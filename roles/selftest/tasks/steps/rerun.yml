---
- name: Apply the same options again
  kopsible.kops.kops_cluster:
    name: "{{ _selftest_name }}"
  module_defaults:
    kopsible.kops.kops_cluster: "{{ _selftest_cluster }}"
  register: _selftest_again

- name: See that nothing changed # noqa: no-handler (a change is the failure)
  ansible.builtin.fail:
    msg: >-
      The second run was not idle:
      {% for change in _selftest_again.plan.changes %}
      {{ change.action }} {{ change.kind }} ({{ change.fields | map(attribute='field') | join(', ') }});
      {% endfor %}
  when: _selftest_again is changed
