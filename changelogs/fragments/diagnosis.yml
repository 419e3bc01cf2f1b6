minor_changes:
  - kops_diagnosis_info - a new module that says why a cluster is not healthy or a node does not join, and can write a bundle
    without secrets. For console output and user data, allow ``ec2:GetConsoleOutput`` and ``ec2:DescribeInstanceAttribute`` on
    AWS, and ``compute.instances.get`` and ``getSerialPortOutput`` on Google Cloud.
  - kops_status_info, kops_rolling_update - a failed wait for health quotes its most likely causes, and returns ``findings``.
  - kops inventory - ``network`` can be ``ssm`` or ``iap``, to reach instances through AWS Systems Manager or Google's
    Identity-Aware Proxy.
  - kops_sandbox - on AWS, control-plane instances that boot hold their etcd volumes. On Google Cloud, load balancers
    report their targets' health.
