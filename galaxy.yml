namespace: kopsible
name: kops
version: 0.1.0
readme: README.md
authors:
  - The kopsible.kops contributors
description: Create, change, roll and delete kOps clusters without the kops program
license:
  - GPL-3.0-or-later
tags: [cloud, kubernetes, kops, aws, gce, openstack]
repository: https://github.com/kopsible/kops
build_ignore:
  - .*
  - "*.tar.gz"
  - Makefile
  - benchmarks
  - changelogs
  - pyproject.toml
  - tests
  - tools
