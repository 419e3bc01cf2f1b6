---
minor_changes:
  - The sandbox plays etcd-manager, with the control commands ``backup_etcd`` and ``lose_etcd_volumes``. Its instances have console output.
  - The role ``restore`` and the module ``kops_etcd_restore`` restore etcd without SSH, replace a member that has lost its volume, and build a lost cluster again. ``kops_etcd_backup_info`` lists the backups.
