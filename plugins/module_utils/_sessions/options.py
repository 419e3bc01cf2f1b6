"""The options that say how to reach the state store, the clouds, kops and a cluster's API."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from .aws import AwsOptions
from .google import GoogleOptions
from .openstack import OpenStackOptions


@dataclass(frozen=True, kw_only=True)
class ConnectionOptions:
    state_store: str | None = None
    aws: AwsOptions = field(default_factory=AwsOptions)
    gcp: GoogleOptions = field(default_factory=GoogleOptions)
    openstack: OpenStackOptions = field(default_factory=OpenStackOptions)
    feature_flags: Sequence[str] = ()
    mock: bool = False
    kops_binary: str = "kops"
    api_server: str | None = None
