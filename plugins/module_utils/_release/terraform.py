"""The oldest versions that the Terraform output asks for (upup/pkg/fi/cloudup/terraform/target_hcl2.go)."""

from __future__ import annotations

OLDEST_TERRAFORM = ">= 0.15.0"
OLDEST_PROVIDERS = {"aws": ">= 5.0.0", "google": ">= 5.11.0"}
