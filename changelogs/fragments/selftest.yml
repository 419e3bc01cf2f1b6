---
major_changes:
  - The playbook and role ``kopsible.kops.selftest`` take a small cluster through its life in your own account, and write
    a report that can be attached to a bug.
minor_changes:
  - The module ``kops_leftovers_info`` lists what a cloud and a state store hold under a cluster's name, without a stored spec.
  - The collection is tested on the lowest and the newest versions of Python, ansible-core and the libraries that it allows.
