---
- name: Create and protect the bucket
  kopsible.kops.kops_state_store:
  module_defaults:
    kopsible.kops.kops_state_store: >-
      {{ state_store_connection | combine(_state_store_given | dict2items | selectattr('value') | items2dict) }}
  vars:
    _state_store_given:
      state_store: "{{ state_store_url }}"
      location: "{{ state_store_location }}"
      project: "{{ state_store_project }}"
  register: state_store_result
