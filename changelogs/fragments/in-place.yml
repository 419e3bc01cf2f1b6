---
minor_changes:
  - >-
    kops_cluster, kops_instance_group - tags, node labels, taints other than ``NoExecute``, security groups and instance
    metadata options reach running instances in place. The results ``in_place`` and ``spared_instances`` say which.
  - >-
    kops_rolling_update, kops_status_info - an instance is outdated only if it must boot differently, so a change that
    is taken back replaces nothing. The reasons name the fields that differ.
breaking_changes:
  - >-
    kops_cluster - a changed tag, node label or taint no longer causes a roll. To replace instances all the same, give
    ``kops_rolling_update`` the option ``force``.
  - >-
    kops_cluster - on AWS, changes in place need ``ec2:ModifyInstanceMetadataOptions`` and
    ``ec2:ModifyNetworkInterfaceAttribute``. Add them to your policy, as in ``docs/aws-policy.json``.
