---
- name: Say what will happen
  ansible.builtin.debug:
    msg: "{{ lookup('ansible.builtin.template', 'announcement.txt.j2').splitlines() }}"

- name: Ask
  ansible.builtin.pause:
    prompt: "Type yes to go ahead in {{ _selftest_before.whereabouts }}"
  when: not (ansible_check_mode or _selftest_in_awx or selftest_confirm)
  register: _selftest_answer

# Naming the account, and not just saying yes, keeps an unattended run out of the wrong one.
- name: Stop without consent
  ansible.builtin.fail:
    msg: >-
      Nothing was changed, because
      {{ 'selftest_confirm names another account or region' if selftest_confirm else 'nobody typed yes' }}.
      The credentials lead to {{ _selftest_before.whereabouts }}. If that is right, and there is no terminal to ask at,
      add -e selftest_confirm={{ _selftest_before.whereabouts }}
  when:
    - not ansible_check_mode
    - selftest_confirm != _selftest_before.whereabouts
    - _selftest_answer.user_input | default('') | trim | lower != 'yes'
