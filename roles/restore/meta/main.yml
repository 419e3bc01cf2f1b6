---
galaxy_info:
  author: The kopsible.kops contributors
  description: Restore a kOps cluster's etcd from a backup
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  standalone: false
dependencies: []
