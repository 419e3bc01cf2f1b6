---
_sandbox_schemes: {aws: s3, gce: gs, openstack: swift}
_sandbox_bucket: "{{ sandbox_options.buckets | default([]) | first | default('kops-state') }}"
_sandbox_clusters:
  aws:
    cloud: aws
    zones: [us-east-1a, us-east-1b, us-east-1c]
  gce:
    cloud: gce
    zones: [us-central1-a, us-central1-b, us-central1-c]
    project: sandbox
  openstack:
    cloud: openstack
    zones: [zone-a, zone-b, zone-c]
    image: ubuntu-24.04
    network_cidr: [10.0.0.0/16]
    topology: private
    os_ext_net: public
    os_octavia: true
    api_loadbalancer_type: public
    # OpenStack needs a key. This one's private half was not kept.
    ssh_public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHOGgjUXqJAGOKbfnunZOeJtagko5lq8MRujdQf015TC sandbox
