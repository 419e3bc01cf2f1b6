---
kops_connection:
  state_store: s3://example-kops-state-prod

environment_name: prod
kubernetes_version: 1.33.12
network_cidr: 10.30.0.0/16
zones: [us-east-1a, us-east-1b, us-east-1c]
# Replace with the addresses of your team and of the jobs that plan and apply.
api_access: [192.0.2.0/24]
worker_groups:
  nodes: {machine_type: m6i.large, min_size: 3, max_size: 9}
  batch: {machine_type: c6i.xlarge, min_size: 0, max_size: 6}
