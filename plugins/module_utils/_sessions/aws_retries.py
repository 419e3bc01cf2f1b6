"""Where botocore's standard choice of which requests to repeat does not fit."""

from __future__ import annotations

from typing import Any

from .._common.concurrency import stopping

ATTEMPTS = 10
# These take no client token, so repeating one after a lost reply would make a second resource.
_UNREPEATABLE = (
    "AllocateAddress",
    "AssociateVpcCidrBlock",
    "CreateDhcpOptions",
    "CreateInternetGateway",
    "CreateSubnet",
    "CreateVpc",
)


def adjust_retries(client: Any) -> None:
    """Puts our choice in the place of botocore's.

    A handler cannot overrule a later one: before 1.43.3, botocore takes an answer of False for "again, at once".
    """
    service = client.meta.service_model.service_id.hyphenize()
    client.meta.events.unregister(f"needs-retry.{service}", unique_id=f"retry-config-{service}")
    client.meta.events.register(f"needs-retry.{service}", _pause_before_repeating)


def _pause_before_repeating(**event: Any) -> float | None:
    """None means that the request is not repeated.

    This is botocore's standard policy without its quota of about a hundred retries, which a large throttled run
    soon uses up.
    """
    from botocore.retries import standard

    context = standard.RetryEventAdapter().create_retry_context(**event)
    code = context.get_error_code()
    if event["operation"].name in _UNREPEATABLE and code not in ("RequestLimitExceeded", "Throttling"):
        return None
    # Credentials that can be renewed have been by the second attempt.
    if code in ("ExpiredToken", "ExpiredTokenException") and context.attempt_number > 2:
        return None
    if stopping.is_set() and context.attempt_number > 2:
        return None
    policy = standard.RetryPolicy(standard.StandardRetryConditions(ATTEMPTS), standard.ExponentialBackoff())
    return float(policy.compute_retry_delay(context)) if policy.should_retry(context) else None
