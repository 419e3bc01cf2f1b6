---
# None of these can lead to another cluster's files, names or network.
_selftest_allowed: [
  admin_access, api_loadbalancer_type, channel, cloud, cloud_labels, control_plane_size, gce_service_account, image,
  kubernetes_version, network_cidr, networking, node_size, os_dns_servers, os_ext_net, os_ext_subnet,
  os_kubelet_ignore_az, os_lb_floating_subnet, os_octavia, os_octavia_provider, project, ssh_public_key, topology, zones]
# The report shows these, and hides the values of all others.
_selftest_public: [
  api_loadbalancer_type, cloud, kubernetes_version, networking, os_octavia, os_octavia_provider, topology]
_selftest_name_pattern: '^selftest-[a-z0-9]{8}\.k8s\.local$'
_selftest_only_deletes: "{{ selftest_delete is defined }}"
_selftest_zones: "{{ [selftest_options.zones | default([])] | flatten | map('split', ',') | flatten | select | list }}"
_selftest_access: "{{ [selftest_options.admin_access | default([])] | flatten | map('split', ',') | flatten | select | list }}"
_selftest_cluster: >-
  {{ selftest_connection
     | combine(selftest_options,
               {'zones': _selftest_zones[:1], 'control_plane_count': 1, 'node_count': 1, 'ssh_access': []}) }}
_selftest_stored: "{{ _selftest_store.clusters | map(attribute='name') | reject('eq', _selftest_name) | list }}"
_selftest_earlier: "{{ _selftest_stored | select('match', _selftest_name_pattern) | list }}"
_selftest_kinds: "{{ _selftest_plan.plan.changes | map(attribute='kind') | list }}"
# AWX gives a job a terminal at which nobody sits.
_selftest_in_awx: "{{ awx_job_id is defined or tower_job_id is defined }}"
_selftest_report_path: "{{ selftest_report | expanduser | realpath }}"
# Cleaning up must not overwrite the report of the run that failed.
_selftest_reports: "{{ not (ansible_check_mode or _selftest_only_deletes) }}"
_selftest_where_reported: "{{ 'The report is in ' ~ _selftest_report_path if _selftest_reports else '' }}"
_selftest_errors: "{{ _selftest_steps | selectattr('error', 'defined') | list }}"
_selftest_private:
  - "{{ selftest_connection }}"
  - "{{ selftest_options | dict2items | rejectattr('key', 'in', _selftest_public) | map(attribute='value') | list }}"
  - "{{ _selftest_before.state_store | default('') }}"
  - "{{ _selftest_before.whereabouts | default('') }}"
_selftest_record:
  name: "{{ _selftest_name }}"
  outcome: "{{ _selftest_outcome }}"
  store: "{{ _selftest_before.state_store | default('') | split(':') | first }}"
  options: "{{ selftest_options | dict2items | selectattr('key', 'in', _selftest_public) | items2dict }}"
  steps: "{{ _selftest_steps }}"
_selftest_how_to_delete: "run the same command again with -e selftest_delete={{ _selftest_name }}"
