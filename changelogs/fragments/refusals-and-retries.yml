---
breaking_changes:
  - >-
    kops_cluster - ``state: absent`` is refused if the task describes instance groups but no cluster. It deleted the whole
    cluster. Remove a group with ``kops_instance_group``.
  - >-
    The ``cluster`` role refuses ``state: absent``, which it took for ``present``. Use the ``teardown`` role.
  - >-
    The key ``openstackServiceAccount``, which kOps does not have, is refused. So are removed kubelet and scheduler flags that
    are set to false. Take them out of the spec.
  - On AWS, a network load balancer without security groups is refused. Have kOps replace it first.
  - >-
    With ``engine: kops``, a shrinking AWS group is drained first. A shrink that cannot be drained needs ``cloud_only``.
  - >-
    In the collection's own playbooks, a relative path is taken from the current folder. A relative ``cluster_kubeconfig``
    was written to ``playbooks/`` of the installed collection. Delete such a file.
minor_changes:
  - kops_cluster - the short form keeps the stored pod network when ``networking`` is omitted.
  - kops_instance_group - ``zones`` moves an existing group to the subnets of those zones.
  - The ``cluster`` role hands ``lifecycle_overrides`` and the time-outs in ``cluster_options`` on to its roll.
  - The policy in ``docs/aws-policy.json`` gains ``ec2:GetSecurityGroupsForVpc``, which creating a load balancer needs.
  - On Google Cloud, a delete also removes the load balancers of ingress-gce, and needs more permissions where that ran.
  - A drain waits, for up to a minute, until the node has released the evicted pods' volumes.
  - >-
    ``kubeAPIServer.authenticationTokenWebhookCacheTtl`` is stored as kOps stores it. A cluster that sets it, and that this
    collection wrote, needs one roll of its control plane.
  - kops_fleet_info - four or more AWS clusters are checked for drift with fewer calls.
bugfixes:
  - A wrong OpenStack password was tried many times at once, which can lock the account.
  - A task could fail with "partially initialized module".
  - A large, throttled run on AWS stopped repeating its calls.
  - Many more calls on each cloud and to Kubernetes get over lost replies, lagging reads and late failures.
