minor_changes:
  - Every module that plans returns and prints ``summary``, at most 40 lines of Markdown for a pull request. ``kops_summary_info``
    joins several, the ``cluster`` role prints one for its whole run, and ``awx_plan`` hands one on as the artifact ``summary``.
  - The diff starts with the spec and the deletions, and shows a repeated change once. New generated files show only with ``-v``.
  - kops_cluster, kops_instance_group - ``outdated_instances`` counts the instances that a change outdates.
  - kops_rolling_update - a roll that stops at ``max_nodes`` or ``max_duration`` warns of what remains, and ``finished`` is false.
  - kops_fleet_info - drift in a file names its fields.
bugfixes:
  - cluster role - in check mode, the roll reports a change if the plan outdates instances.
  - cluster role - an upgrade that finishes no longer warns that it waits for the control plane.
