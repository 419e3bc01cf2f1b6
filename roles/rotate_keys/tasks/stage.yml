---
- name: Take one stage
  when: not rotate_keys_is_behind
  block:
    - name: Make the keypairs {{ rotate_keys_stage }}
      kopsible.kops.kops_keypair:
        cluster: "{{ rotate_keys_cluster }}"
        name: "{{ rotate_keys_keysets }}"
        state: "{{ rotate_keys_stage }}"
        min_interval: "{{ rotate_keys_min_interval }}"
        api_server: "{{ rotate_keys_api_server | default(omit, true) }}"
        lifecycle_overrides: "{{ rotate_keys_apply_options.lifecycle_overrides | default(omit) }}"
        reason: "{{ rotate_keys_apply_options.reason | default(omit) }}"
        allow_risks: "{{ rotate_keys_apply_options.allow_risks | default(omit) }}"
      module_defaults:
        kopsible.kops.kops_keypair: "{{ rotate_keys_connection }}"
      register: rotate_keys_result

    # The first stage always does, to finish what an interrupted run has left.
    - name: Apply and roll
      ansible.builtin.include_role:
        name: kopsible.kops.cluster
      vars:
        cluster_options: "{{ rotate_keys_apply_options | combine({'name': rotate_keys_cluster}) }}"
        cluster_connection: "{{ rotate_keys_connection }}"
        cluster_api_server: "{{ rotate_keys_api_server }}"
        cluster_create_store: false
        cluster_roll: true
        cluster_roll_options: "{{ rotate_keys_roll_options }}"
        cluster_wait: true
        cluster_wait_timeout: "{{ rotate_keys_wait_timeout }}"
        cluster_manifests: []
        cluster_kubeconfig: "{{ rotate_keys_kubeconfig }}"
        cluster_kubeconfig_options: "{{ rotate_keys_kubeconfig_options }}"
      when: rotate_keys_result is changed or rotate_keys_stage == 'staged'

    - name: In check mode, plan no stage on top of one that was not carried out
      ansible.builtin.set_fact:
        rotate_keys_is_behind: true
      when: ansible_check_mode and (rotate_keys_result is changed or cluster_result is changed or cluster_status.needs_update)
