---
minor_changes:
  - The manual gains a tutorial, a troubleshooting page and a glossary. ``make docsite`` builds it as a web site.
