---
galaxy_info:
  author: The kopsible.kops contributors
  description: Try the collection in your own cloud account
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
  standalone: false
dependencies: []
