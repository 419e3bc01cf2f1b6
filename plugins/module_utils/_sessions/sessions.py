"""A task's connections to the outside, each opened when it is first needed."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from .._common.data import without_none
from .aws import AwsOptions, AwsSession
from .google import GoogleOptions, GoogleSession
from .http import Http
from .openstack import OpenStackOptions, OpenStackSession

T = TypeVar("T")


class Sessions:
    def __init__(
        self, aws: AwsOptions | None = None, gcp: GoogleOptions | None = None, openstack: OpenStackOptions | None = None
    ) -> None:
        self.http = Http()
        self.google = GoogleSession(gcp or GoogleOptions())
        self._aws_options = aws or AwsOptions()
        self._openstack_options = openstack or OpenStackOptions()
        self._opened: dict[str, Any] = {}
        self._lock = threading.Lock()

    def _once(self, name: str, open_session: Callable[[], T]) -> T:
        with self._lock:
            if name not in self._opened:
                self._opened[name] = open_session()
            session: T = self._opened[name]
            return session

    @property
    def aws(self) -> AwsSession:
        return self._once("aws", lambda: AwsSession(self._aws_options))

    @property
    def openstack(self) -> OpenStackSession:
        return self._once("openstack", lambda: OpenStackSession(self._openstack_options))

    def caller_at(self, scheme: str) -> str | None:
        """Who this task is to a store of that kind. Another maker's S3 has keys that AWS does not know."""
        if scheme == "s3":
            return None if self._aws_options.s3_endpoint else self.aws.caller(None)
        if scheme == "gs":
            return self.google.caller()
        return self.openstack.caller() if scheme == "swift" else None

    def environment(self) -> dict[str, str]:
        """The environment with the options laid over it, as the variables that kOps knows."""
        aws, inherited = self._aws_options, dict(os.environ)
        if "openstack" in self._opened:
            others = {name: value for name, value in inherited.items() if not name.startswith("OS_")}
            inherited = others | self.openstack.variables()
        return inherited | without_none(
            {
                "S3_ENDPOINT": aws.s3_endpoint,
                "S3_REGION": aws.s3_region,
                "S3_ACCESS_KEY_ID": aws.s3_access_key,
                "S3_SECRET_ACCESS_KEY": aws.s3_secret_key,
            }
        )
