---
title: kopsible.kops
changes_file: changelog.yaml
changes_format: combined
changelog_nice_yaml: true
notesdir: fragments
keep_fragments: false
output:
  - file: CHANGELOG.md
    format: md
