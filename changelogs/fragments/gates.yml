---
minor_changes:
  - The ``cluster`` role runs the task files ``cluster_before_node``, ``cluster_after_node`` and ``cluster_after_group`` during a roll.
  - "``kops_rolling_update`` takes ``soak_time``, ``deadline`` and ``boot_ahead``, and names each instance's ``replacement``."
  - "``kops_rolling_update`` with ``max_nodes: 0`` no longer warns of the instances that remain."
  - The playbook ``fleet_rollout`` takes one change through the clusters of a store in waves, with a canary and a health gate.
