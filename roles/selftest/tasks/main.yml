---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Choose the name
  ansible.builtin.set_fact:
    _selftest_name: >-
      {{ selftest_delete if _selftest_only_deletes
         else 'selftest-' ~ lookup('ansible.builtin.password', '/dev/null chars=ascii_lowercase,digits length=8') ~ '.k8s.local' }}
    _selftest_steps: []
    _selftest_clock: "{{ now().timestamp() }}"

- name: Find out what will be made, and where
  block:
    - name: Look at the account and the store
      ansible.builtin.import_tasks: look.yml
  rescue:
    - name: Note the failure
      ansible.builtin.import_tasks: note.yml
      vars: {_selftest_step: plan, _selftest_failed: true}

- name: Test
  when: _selftest_errors == []
  block:
    - name: Say what will be made, and ask
      ansible.builtin.import_tasks: ask.yml

    - name: Take the cluster through its life
      ansible.builtin.include_tasks: life.yml
      when: not ansible_check_mode

- name: Report the outcome
  ansible.builtin.import_tasks: report.yml
  vars:
    _selftest_outcome: "{{ 'failed' if _selftest_errors else 'deleted' if _selftest_only_deletes else 'passed' }}"
  when: not ansible_check_mode

- name: Fail if a step failed
  ansible.builtin.fail:
    msg: >-
      The self-test failed at: {{ _selftest_errors | map(attribute='step') | join(', ') }}.
      {% if _selftest_errors | selectattr('step', 'in', ['delete', 'leftovers']) | list %}
      Parts of {{ _selftest_name }} may still exist and cost money. To delete them, {{ _selftest_how_to_delete }}.
      {% else %}Nothing of it is left.{% endif %}
      {{ '' if ansible_check_mode else 'The report is in ' ~ _selftest_report_path }}
  when: _selftest_errors != []

- name: Sum up
  ansible.builtin.debug:
    msg: "All went well, and nothing of {{ _selftest_name }} is left. The report is in {{ _selftest_report_path }}"
  when: not ansible_check_mode
