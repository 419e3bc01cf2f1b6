---
- name: Take a step, and note how it went
  when: _selftest_errors == [] or _selftest_step in ['delete', 'leftovers']
  module_defaults:
    group/kopsible.kops.kops: "{{ selftest_connection | combine({'name': _selftest_name}) }}"
  block:
    - name: Take the step {{ _selftest_step }}
      ansible.builtin.include_tasks: steps/{{ _selftest_step }}.yml

    - name: Note the success
      ansible.builtin.import_tasks: note.yml
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: note.yml
      vars: {_selftest_failed: true}
