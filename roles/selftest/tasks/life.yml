---
# A report that cannot be written stops the run here, and an interrupted run leaves its cluster's name behind.
- name: Report that the test has begun
  ansible.builtin.import_tasks: report.yml
  vars: {_selftest_outcome: unfinished}
  when: _selftest_reports

- name: Note the plan
  ansible.builtin.import_tasks: note.yml
  vars: {_selftest_step: plan}

- name: Take the steps, up to the first failure
  ansible.builtin.include_tasks: step.yml
  loop: "{{ [] if _selftest_only_deletes else ['create', 'health', 'rerun', 'roll'] }}"
  loop_control:
    loop_var: _selftest_step

- name: Clean up, whatever has failed
  ansible.builtin.include_tasks: step.yml
  loop: [delete, leftovers]
  loop_control:
    loop_var: _selftest_step
