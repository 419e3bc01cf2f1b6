---
- name: Refuse options that could touch another cluster
  ansible.builtin.fail:
    msg: >-
      selftest_options: {{ selftest_options | difference(_selftest_allowed) | sort | join(', ') }} cannot be set, as the
      self-test makes a cluster of its own. Give only these: {{ _selftest_allowed | join(', ') }}.
  when: selftest_options | difference(_selftest_allowed) | length > 0

- name: Refuse to guess the region
  ansible.builtin.fail:
    msg: "selftest_options.zones: is missing; give the zone to test in, such as [eu-west-1a]."
  when: _selftest_zones == []

- name: Refuse to open the API to the world
  ansible.builtin.fail:
    msg: >-
      selftest_options.admin_access: is missing or wider than a /8; give the public address of this machine, such as
      [198.51.100.7/32].
  when: _selftest_access == [] or _selftest_access | select('search', '/0*[0-7]\s*$') | list != []

- name: Refuse to delete a cluster that no self-test made
  ansible.builtin.fail:
    msg: "selftest_delete: is not the name of a self-test's cluster; give one such as selftest-a1b2c3d4.k8s.local."
  when: _selftest_only_deletes and selftest_delete | string is not match(_selftest_name_pattern)
