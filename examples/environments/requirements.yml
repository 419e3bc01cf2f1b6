---
collections:
  - name: https://github.com/kopsible/kops.git
    type: git
    # Name a tag or a commit, so that a plan and its apply run the same code.
    version: main
