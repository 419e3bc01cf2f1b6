---
- name: Say that the output waits for the pipeline
  ansible.builtin.debug:
    msg: "Apply the output in {{ cluster_options.out }} with Terraform, and then run this role again."
  when:
    - cluster_terraform_binary | length == 0 and not ansible_check_mode
    - _cluster_written is changed or _cluster_written.plan.delegated is defined

- name: Run Terraform
  when: cluster_terraform_binary | length > 0 and not ansible_check_mode
  block:
    # This way, no instance boots before it can be told those addresses.
    - name: Apply only what has the addresses that nodes must know
      kopsible.kops.kops_terraform:
        targets: "{{ [_cluster_module_prefix] | product(_cluster_written.apply_first) | map('join') | list }}"
      module_defaults:
        kopsible.kops.kops_terraform: "{{ _cluster_terraform }}"
      when: _cluster_written.needs_second_pass

    - name: Write the output again, with those addresses
      kopsible.kops.kops_cluster:
        state: present
        warn_if_waiting: false
      module_defaults:
        kopsible.kops.kops_cluster: "{{ _cluster_access | combine(cluster_options) }}"
      when: _cluster_written.needs_second_pass

    - name: Apply the output
      kopsible.kops.kops_terraform:
        state: present
      module_defaults:
        kopsible.kops.kops_terraform: "{{ _cluster_terraform }}"
      register: cluster_terraform_result
