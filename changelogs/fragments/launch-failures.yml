minor_changes:
  - kops_status_info, kops_rolling_update - a failure quotes the cloud's reason why an instance did not launch, and a wait
    ends early if that will not pass. On AWS, allow ``autoscaling:DescribeScalingActivities`` to get the reason.
  - kops_sandbox - the control command ``fail_launches`` makes a group's instances fail to launch.
bugfixes:
  - kops_rolling_update - a group whose ``Launch`` process is suspended is refused, where it lost an instance and got no other.
  - kops_rolling_update - workers that never joined are replaced even if ``kops-channels`` is waiting for an add-on that needs them.
  - kops_rolling_update, kops_status_info - on a single control-plane node, a change to ``cilium-operator`` left its new pod
    pending beside the old one, and every roll waited for it in vain. That is now a warning.
