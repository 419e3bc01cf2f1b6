minor_changes:
  - kops_cluster - a running cluster accepts a ``networkID`` or a subnet's ``id`` that names its own network or subnet, and so hands it over.
  - kops_cluster - a write that depends on something made in the last minute is repeated for 30 seconds after any client error other than a refusal of permission or quota.
bugfixes:
  - "kops_cluster - what the spec hands over, as with ``egress: External`` or by naming a gateway, profile, group or key pair, is no longer deleted, also by ``state: absent``. It stays with all that it needs, and is listed in ``plan.kept``."
  - "kops_cluster - with ``engine: kops``, a delete is refused if kops would take something that was handed over."
  - kops_cluster - on AWS, what others add stays where kOps leaves it too. That is an event rule's targets and tags, the queue's policy statements, group metrics, a permissions boundary, and policies of a service account's role.
  - kops_cluster - on GCE, other people's NAT subnetworks, backends and target pools stay, and on OpenStack their address pairs.
  - kops_cluster - on AWS, a gateway's attachment, a profile's role and a target group's VPC are waited for when they do not show yet.
  - kops_cluster - a network load balancer changes its subnet or address within a zone in steps. With only one zone, the change is refused before the first write.
  - kops_cluster - on OpenStack, ports can be made on another project's network.
