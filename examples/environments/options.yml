---
# Both playbooks read these, since a plan's digest fits only the options that it was made with.
kops_options:
  template: cluster.yaml.j2
  # A group that leaves an environment's file is drained and deleted.
  purge_instance_groups: true
