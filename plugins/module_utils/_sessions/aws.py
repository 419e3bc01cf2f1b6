"""The one adapter to botocore: credentials, clients, paging, retries and errors."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from .._common.concurrency import TimedOut, wait_until
from .._common.data import Json, without_none
from .._common.errors import CloudError
from .._common.log import log
from .botocore_tuning import tuned_session
from .pools import CONNECTIONS

_ATTEMPTS = 10
# These take no client token, so repeating one after a lost reply would make a second resource.
_UNREPEATABLE = ("AllocateAddress", "CreateDhcpOptions", "CreateInternetGateway", "CreateSubnet", "CreateVpc")


@dataclass(frozen=True)
class AwsOptions:
    profile: str | None = None
    region: str | None = None
    access_key: str | None = None
    secret_key: str | None = field(default=None, repr=False)
    session_token: str | None = field(default=None, repr=False)
    assume_role: str | None = None
    endpoint_url: str | None = None
    s3_endpoint: str | None = None
    s3_region: str | None = None
    s3_access_key: str | None = None
    s3_secret_key: str | None = field(default=None, repr=False)
    skip_region_check: bool = False


@contextlib.contextmanager
def translated_errors(what: str) -> Iterator[None]:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except ClientError as error:
        code, message = (error.response.get("Error", {}).get(part, "") for part in ("Code", "Message"))
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        raise CloudError(f"{what}: {code}: {message}", code, status) from error
    except BotoCoreError as error:
        raise CloudError(f"{what}: {error}") from error


class Api:
    """One service in one region. Operations go by their Python names, and parameters that are None are left out."""

    def __init__(self, service: str, client: Any) -> None:
        self.service = service
        self.client = client
        # More calls at once than the pool keeps connections would each pay for a handshake.
        self._slots = threading.Semaphore(CONNECTIONS)

    def call(self, operation: str, /, retry_on: Collection[str] = (), patience: float = 120, **params: Any) -> Json:
        """`retry_on` lists the error codes that only mean "not yet", as AWS is eventually consistent."""
        refusals: list[CloudError] = []

        def attempt() -> list[Json] | None:
            log.debug("%s %s", self.service, operation)
            try:
                with self._slots, translated_errors(f"{self.service} {operation}"):
                    reply = getattr(self.client, operation)(**without_none(params))
                    if "Body" in reply:  # it holds the connection until it is read
                        reply["Body"] = reply["Body"].read()
                    return [reply]
            except CloudError as error:
                if error.code not in retry_on:
                    raise
                refusals.append(error)
                return None

        try:
            return wait_until(attempt, f"{self.service} to accept {operation}", patience)[0]
        except TimedOut:
            raise refusals[-1] from None

    def optional(self, operation: str, absent: Collection[str], /, **params: Any) -> Json | None:
        """None if the error's code is one of `absent`. No other error means that something is not there."""
        try:
            return self.call(operation, **params)
        except CloudError as error:
            if error.code in absent:
                return None
            raise

    def items(self, operation: str, listing: str, /, **params: Any) -> list[Any]:
        """The `listing` of every page."""
        if not self.client.can_paginate(operation):
            return list(self.call(operation, **params).get(listing, ()))
        log.debug("%s %s", self.service, operation)
        with self._slots, translated_errors(f"{self.service} {operation}"):
            pages = self.client.get_paginator(operation).paginate(**without_none(params))
            return [item for page in pages for item in page.get(listing, ())]


def _retry_only_if_throttled(response: Any, **_: Any) -> bool | None:
    throttled = response and response[1].get("Error", {}).get("Code") in ("RequestLimitExceeded", "Throttling")
    return None if throttled else False


def _give_up_on_expired_keys(response: Any, attempts: int, **_: Any) -> bool | None:
    """botocore would go on for minutes. Credentials that can be renewed have been by the second attempt."""
    expired = response and response[1].get("Error", {}).get("Code") in ("ExpiredToken", "ExpiredTokenException")
    return False if expired and attempts > 2 else None


class AwsSession:
    def __init__(self, options: AwsOptions) -> None:
        self.options = options
        self._apis: dict[tuple[str, str | None], Api] = {}
        self._lock = threading.Lock()  # botocore's sessions are not safe across threads; its clients are
        with translated_errors("AWS credentials"):
            self._session = tuned_session(options.profile)
            if options.access_key and options.secret_key:
                self._session.set_credentials(options.access_key, options.secret_key, options.session_token)
            self.default_region: str | None = options.region or self._session.get_config_variable("region")
            if options.assume_role:
                self._assume(options.assume_role)

    def _assume(self, role: str) -> None:
        from botocore.credentials import AssumeRoleCredentialFetcher, DeferredRefreshableCredentials

        def sts(service: str, **credentials: Any) -> Any:
            region = self.default_region or "us-east-1"
            return self._session.create_client(service, region, endpoint_url=self.options.endpoint_url, **credentials)

        source = self._session.get_credentials()
        if source is None:
            raise CloudError(f"No AWS credentials were found to assume {role} with; set aws.profile or the keys.")
        fetcher = AssumeRoleCredentialFetcher(sts, source, role, extra_args={"RoleSessionName": "kopsible"})
        self._session._credentials = DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")

    def api(self, service: str, region: str | None = None) -> Api:
        region = region or self.default_region or "us-east-1"
        with self._lock, translated_errors(f"AWS {service}"):
            if (service, region) not in self._apis:
                self._apis[service, region] = Api(service, self._client(service, region))
            return self._apis[service, region]

    def _client(self, service: str, region: str) -> Any:
        from botocore.config import Config

        options = self.options
        config = Config(
            retries={"mode": "standard", "total_max_attempts": _ATTEMPTS},
            max_pool_connections=CONNECTIONS,
            connect_timeout=10,
            read_timeout=60,
            parameter_validation=False,  # AWS checks them anyway
        )
        arguments: Json = {"region_name": region, "endpoint_url": options.endpoint_url}
        if service == "s3" and options.s3_endpoint:
            # Other makers' stores seldom have a DNS name for each bucket, or know AWS's newer checksums.
            config = config.merge(Config(s3={"addressing_style": "path"}, request_checksum_calculation="when_required"))
            arguments = {
                "region_name": options.s3_region or "us-east-1",
                "endpoint_url": options.s3_endpoint,
                "aws_access_key_id": options.s3_access_key,
                "aws_secret_access_key": options.s3_secret_key,
            }
        client = self._session.create_client(service, config=config, **arguments)
        client.meta.events.register_first(
            f"needs-retry.{client.meta.service_model.service_id.hyphenize()}", _give_up_on_expired_keys
        )
        if service == "ec2":
            for operation in _UNREPEATABLE:
                client.meta.events.register_first(f"needs-retry.ec2.{operation}", _retry_only_if_throttled)
        return client
