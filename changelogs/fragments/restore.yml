---
minor_changes:
  - The sandbox plays etcd-manager, with the control commands ``backup_etcd`` and ``lose_etcd_volumes``. Its instances have console output.
