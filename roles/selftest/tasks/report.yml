---
- name: Write the report
  ansible.builtin.copy:
    content: "{{ _selftest_record | kopsible.kops.selftest_report(private=_selftest_private) | to_nice_json }}\n"
    dest: "{{ _selftest_report_path }}"
    mode: "0644"
  diff: false

- name: Keep the report as an artifact of the job
  ansible.builtin.set_stats:
    data:
      selftest_result: "{{ _selftest_record | kopsible.kops.selftest_report(private=_selftest_private) }}"
    aggregate: false
