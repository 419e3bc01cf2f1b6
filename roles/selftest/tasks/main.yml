---
- name: Check the variables
  ansible.builtin.import_tasks: check.yml

- name: Choose the name
  ansible.builtin.set_fact:
    # Newer releases of Ansible hide what the password lookup returns, so it cannot make a name.
    _selftest_name: "{{ selftest_delete | default('selftest-%08x.k8s.local' % ((2**32) | random)) }}"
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

# Ansible checks this before each task, so it must still hold after a later step has failed.
- name: Test
  when: _selftest_errors | selectattr('step', 'eq', 'plan') | list == []
  block:
    - name: Say what will be made, and ask
      ansible.builtin.import_tasks: ask.yml

    - name: Take the cluster through its life
      ansible.builtin.include_tasks: life.yml
      when: not ansible_check_mode

- name: Report the outcome
  ansible.builtin.import_tasks: report.yml
  vars:
    _selftest_outcome: "{{ 'failed' if _selftest_errors else 'passed' }}"
  when: _selftest_reports

- name: Fail if a step failed
  ansible.builtin.fail:
    msg: >-
      The self-test failed at: {{ _selftest_errors | map(attribute='step') | join(', ') }}.
      {% if _selftest_errors | selectattr('step', 'in', ['delete', 'leftovers']) | list %}
      Parts of {{ _selftest_name }} may still exist and cost money. To delete them, {{ _selftest_how_to_delete }}.
      {% elif _selftest_errors[0].step == 'plan' %}Nothing was changed.{% else %}Nothing of it is left.{% endif %}
      {{ _selftest_where_reported }}
  when: _selftest_errors != []

- name: Sum up
  ansible.builtin.debug:
    msg: "All went well, and nothing of {{ _selftest_name }} is left. {{ _selftest_where_reported }}"
  when: not ansible_check_mode
