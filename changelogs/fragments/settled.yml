minor_changes:
  - kops_cluster - with ``look_if_unchanged``, a run that changes nothing returns ``settled_status`` for a healthy cluster that
    needs no roll. The ``cluster`` role uses it to finish sooner.
