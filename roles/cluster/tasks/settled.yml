---
- name: Note that the cluster is healthy and needs no roll
  ansible.builtin.set_fact:
    cluster_status: "{{ cluster_result.settled_status | combine({'changed': false, 'failed': false}) }}"
    cluster_roll_result:
      name: "{{ cluster_result.name }}"
      changed: false
      failed: false
      finished: true
      replaced: []
      remaining: []
      restored: []
      plan: "{{ cluster_result.plan }}"
      plan_digest: "{{ cluster_result.plan_digest }}"
      summary: "{{ cluster_result.summary }}"
    cluster_manifests_result: {changed: false, skipped: true}

- name: Write the kubeconfig and apply the manifests
  ansible.builtin.include_tasks: use.yml
  when: cluster_kubeconfig | length > 0 or cluster_manifests | length > 0
