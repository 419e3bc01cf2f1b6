---
- name: Note the step for the report
  ansible.builtin.set_fact:
    _selftest_steps: >-
      {{ _selftest_steps
         + [{'step': _selftest_step, 'seconds': (now().timestamp() - _selftest_clock | float) | int}
            | combine({'error': ansible_failed_result.msg | default('no message')}
                      if _selftest_failed | default(false) else {})] }}
    _selftest_clock: "{{ now().timestamp() }}"
