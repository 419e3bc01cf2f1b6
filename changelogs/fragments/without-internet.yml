---
major_changes:
  - >-
    The module ``kops_assets_info`` lists the files and images that a cluster needs, and ``kops_assets`` copies them to
    ``assets.fileRepository`` and ``assets.containerRegistry``. See ``docs/without-internet.md``.
breaking_changes:
  - >-
    With ``spec.assets.fileRepository``, the channel and the add-ons' CRD bundles come only from the mirror, so that no task
    asks a public host. Run ``kops_assets`` once to copy them there.
minor_changes:
  - kops_sandbox - the fault ``no_internet`` refuses every public host.
