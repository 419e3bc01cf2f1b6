bugfixes:
  - Taking over a cluster changes nothing with ``useHostCertificates`` set to ``false``, with a ``warmPool`` on a group outside AWS, or with a
    warm pool and ``kubeProxy.image``. If the collection last applied such a cluster, the next run updates kops-controller's manifest or
    the group's configuration once, and those nodes then need a roll.
  - On AWS, the endpoint and security group that GuardDuty adds to a VPC no longer stop the deletion of the cluster's subnets and VPC.
    This needs ``ec2:ModifyVpcEndpoint`` and ``ec2:DeleteVpcEndpoints``.
  - On AWS, more passing errors are waited out, such as an unknown new certificate, principal or hosted zone. A run also waits until a
    queue shows its settings and a group has left a load balancer, so that the next run reports no change.
  - On Google Cloud, a quota of requests per minute, too many operations at once and an operation in progress are waited out. A run
    also waits until a new service account shows.
