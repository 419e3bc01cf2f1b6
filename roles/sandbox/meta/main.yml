---
galaxy_info:
  author: The kopsible.kops contributors
  description: Start or stop a local cloud for tests
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  standalone: false
dependencies: []
