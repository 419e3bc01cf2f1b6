"""The one adapter to boto3: credentials, clients, paging, retries and errors."""

from __future__ import annotations

import base64
import contextlib
import hashlib
import threading
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

from .._common.concurrency import Memo
from .._common.data import Json, without_none
from .._common.errors import CloudError, KopsError
from .._common.libraries import load_library
from .._common.log import log
from .._common.retries import persevere
from .aws_retries import ATTEMPTS, adjust_retries
from .deadlines import timeouts
from .pools import CONNECTIONS, loading_authorities_once

_REPLY_TIMEOUT = 60
_CUT_SHORT = "DownloadCutShort"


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

    @contextlib.contextmanager
    def _calling(self, operation: str) -> Iterator[None]:
        log.debug("%s %s", self.service, operation)
        with self._slots, translated_errors(f"{self.service} {operation}"):
            yield

    def call(self, operation: str, /, retry_on: Collection[str] = (), patience: float = 120, **params: Any) -> Json:
        """`retry_on` lists the error codes that only mean "not yet", as AWS is eventually consistent."""

        def attempt() -> Json:
            with self._calling(operation):
                return dict(getattr(self.client, operation)(**without_none(params)))

        return persevere(attempt, lambda error: error.code in retry_on, patience)

    def download(self, bucket: str, key: str, **version: str) -> tuple[bytes, str]:
        """An S3 object's content and ETag. botocore repeats a request only until its reply has begun."""
        from botocore.exceptions import BotoCoreError

        def attempt() -> tuple[bytes, str]:
            with self._calling("get_object"):
                reply = self.client.get_object(Bucket=bucket, Key=key, **version)
                try:
                    return reply["Body"].read(), reply["ETag"]
                except BotoCoreError as error:
                    raise CloudError(f"s3 get_object: {error}", _CUT_SHORT) from error

        return persevere(attempt, lambda error: error.code == _CUT_SHORT, attempts=4)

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
        return [item for page in self.pages(operation, **params) for item in page.get(listing, ())]

    def pages(self, operation: str, /, **params: Any) -> list[Json]:
        if not self.client.can_paginate(operation):
            return [self.call(operation, **params)]
        with self._calling(operation):
            return list(self.client.get_paginator(operation).paginate(**without_none(params)))


def _timestamp(value: Any) -> datetime:
    """botocore's own parser is twenty times slower, which adds a tenth of a second for every 2,700 stored files."""
    from botocore.utils import parse_timestamp

    with contextlib.suppress(AttributeError, ValueError):
        if value.endswith("GMT"):
            return parsedate_to_datetime(value)
        if value.endswith("Z"):
            return datetime.fromisoformat(value.replace("Z", "+00:00"))
    parsed: datetime = parse_timestamp(value)
    return parsed


def _add_content_md5(model: Any, params: Json, **_event: Any) -> None:
    """Where S3 demands a checksum, botocore sends only CRC32 since 1.36. Older MinIO and others know only MD5."""
    if model.http_checksum.get("requestChecksumRequired"):
        digest = hashlib.md5(params["body"], usedforsecurity=False).digest()
        params["headers"]["Content-MD5"] = base64.b64encode(digest).decode()


class AwsSession:
    def __init__(self, options: AwsOptions) -> None:
        load_library("boto3")
        import boto3
        import botocore.session
        from botocore.httpsession import create_urllib3_context

        self.options = options
        # By the region that is asked, the ARN that the credentials belong to.
        self.caller: Memo[str | None, str] = Memo(
            lambda region: self.api("sts", region).call("get_caller_identity")["Arn"]
        )
        # Reads a service's description now, so that its first client is made sooner.
        self.preload: Memo[str, None] = Memo(self._read_description)
        self._apis: dict[tuple[str, str, tuple[float, float]], Api] = {}
        self._lock = threading.Lock()  # boto3's sessions are not safe across threads; its clients are
        self._tls = loading_authorities_once(create_urllib3_context())
        with translated_errors("AWS credentials"):
            self._core = botocore.session.Session(profile=options.profile)
            self._core.get_component("response_parser_factory").set_parser_defaults(timestamp_parser=_timestamp)
            if options.access_key and options.secret_key:
                self._core.set_credentials(options.access_key, options.secret_key, options.session_token)
            self._session = boto3.Session(botocore_session=self._core)
            self.default_region: str | None = options.region or self._session.region_name
            if options.assume_role:
                self._assume(options.assume_role)

    def _assume(self, role: str) -> None:
        from botocore.credentials import AssumeRoleCredentialFetcher, DeferredRefreshableCredentials

        def sts(service: str, **credentials: Any) -> Any:
            region = self.default_region or "us-east-1"
            return self._session.client(service, region, endpoint_url=self.options.endpoint_url, **credentials)

        source = self._session.get_credentials()
        if source is None:
            raise CloudError(f"No AWS credentials were found to assume {role} with; set aws.profile or the keys.")
        self._refuse_mfa_prompt()
        fetcher = AssumeRoleCredentialFetcher(sts, source, role, extra_args={"RoleSessionName": "kopsible"})
        self._core._credentials = DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role-option")

    def _refuse_mfa_prompt(self) -> None:
        """botocore would ask for a code for each role in the chain of profiles that has an `mfa_serial`."""
        if getattr(self._session.get_credentials(), "method", None) != "assume-role":
            return
        unvisited = dict(self._core.full_config["profiles"])
        name = chosen = self._session.profile_name
        while "role_arn" in (profile := unvisited.pop(name, {})):
            if name != chosen and "aws_access_key_id" in profile:  # a source's own keys end the chain
                return
            if "mfa_serial" in profile:
                raise KopsError(
                    f"The AWS profile {name} has mfa_serial, and a task cannot ask for the code. Sign in first with "
                    f'eval "$(aws configure export-credentials --profile {chosen} --format env)", '
                    "and leave out aws.profile."
                )
            name = profile.get("source_profile")

    def api(self, service: str, region: str | None = None) -> Api:
        # A client's time-outs are fixed when it is made.
        key = (service, region or self.default_region or "us-east-1", timeouts(_REPLY_TIMEOUT))
        with self._lock, translated_errors(f"AWS {service}"):
            if key not in self._apis:
                self._apis[key] = Api(service, self._client(*key))
            return self._apis[key]

    def _read_description(self, service: str) -> None:
        with translated_errors(f"AWS {service}"):
            self._core.get_service_model(service)

    def _client(self, service: str, region: str, timeout: tuple[float, float]) -> Any:
        from botocore.config import Config

        options = self.options
        config = Config(
            retries={"mode": "standard", "total_max_attempts": ATTEMPTS},
            max_pool_connections=CONNECTIONS,
            connect_timeout=timeout[0],
            read_timeout=timeout[1],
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
        client = self._session.client(service, config=config, **arguments)
        if not arguments.get("aws_access_key_id"):
            self._refuse_mfa_prompt()
        adjust_retries(client)
        client.meta.events.register("before-call.s3", _add_content_md5)
        self._share_tls_context(client)
        return client

    def _share_tls_context(self, client: Any) -> None:
        """botocore has no option for this. It saves loading the CA bundle for each of some fifty connections."""
        connections = client._endpoint.http_session
        connections._manager.connection_pool_kw["ssl_context"] = self._tls
        connections._get_ssl_context = lambda: self._tls  # for connections through a proxy
