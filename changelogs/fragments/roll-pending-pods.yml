---
bugfixes:
  - >-
    kops_rolling_update - replaces workers that never joined although CoreDNS is pending, and resumes a killed roll although
    pods wait for the node that it had cordoned.
