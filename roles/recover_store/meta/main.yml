---
galaxy_info:
  author: The kopsible.kops contributors
  description: Bring back the lost files of a kOps cluster
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  standalone: false
dependencies: []
