---
- name: Write the kubeconfig
  kopsible.kops.kops_kubeconfig:
    name: "{{ cluster_result.name }}"
    dest: "{{ cluster_kubeconfig }}"
  module_defaults:
    kopsible.kops.kops_kubeconfig: "{{ _cluster_access | combine(cluster_kubeconfig_options) }}"
  when: cluster_kubeconfig | length > 0

# The loop is over positions, because Ansible shows a failed item, and a manifest may hold a Secret.
- name: Apply the manifests
  kopsible.kops.kops_manifest:
    cluster: "{{ cluster_result.name }}"
  module_defaults:
    kopsible.kops.kops_manifest: "{{ _cluster_manifest | combine(cluster_manifests[cluster_manifest_index]) }}"
  loop: "{{ range(cluster_manifests | length) | list }}"
  loop_control:
    loop_var: cluster_manifest_index
  when:
    - cluster_status.healthy or not ansible_check_mode
    # Ansible would go on with the next entry after a failed one.
    - cluster_manifest_index == 0 or not (cluster_manifests_result is failed or cluster_manifests_result is skipped)
  register: cluster_manifests_result
