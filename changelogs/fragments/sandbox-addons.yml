minor_changes:
  - kops_sandbox - clusters install their add-ons from the state store and follow their updates, so health checks and
    drains meet CoreDNS and the others. Set ``addons`` to ``false`` for tests that do not need them.
