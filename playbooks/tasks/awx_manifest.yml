---
- name: Read the template's variables
  when: kops_vars_file is defined
  block:
    - name: Check that their file exists
      ansible.builtin.assert:
        that: kops_vars_file | realpath is file
        fail_msg: kops_vars_file names no file. Give its path in the project.
        quiet: true

    # Ansible would show them with -v, and they may come from a vault.
    - name: Load them
      ansible.builtin.include_vars:
        file: "{{ kops_vars_file | realpath }}"
      no_log: true

    - name: Load them once more, where no other variable hides them
      ansible.builtin.include_vars:
        file: "{{ kops_vars_file | realpath }}"
        name: _awx_file
      no_log: true

# A job's own variables win over a file's, so one environment could be planned in the store of another.
- name: Check that the job and the file mean the same store
  ansible.builtin.assert:
    that: _awx_file.kops_connection.state_store == kops_connection.state_store | default('')
    fail_msg: The job's kops_connection hides the state_store in kops_vars_file. Set it in only one of them.
    quiet: true
  when: _awx_file.kops_connection.state_store is defined

- name: Check how the cluster is described
  ansible.builtin.assert:
    that: (kops_manifest is defined) != (kops_template is defined)
    fail_msg: Give either kops_manifest or kops_template.
    quiet: true

- name: Name the manifest
  ansible.builtin.set_fact:
    _awx_manifest: >-
      {{ {'src': kops_manifest | realpath} if kops_manifest is defined
         else {'template': [kops_template] | flatten | map('realpath') | list} }}
