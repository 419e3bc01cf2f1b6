---
galaxy_info:
  author: The kopsible.kops contributors
  description: Bring a kOps cluster up, or up to date
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  standalone: false
dependencies: []
