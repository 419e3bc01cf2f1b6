"""Where botocore's standard choice of which requests to repeat does not fit."""

from __future__ import annotations

from typing import Any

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
    """The first handler that does not answer None decides: False is "no", and a number is the pause."""
    events, event = client.meta.events, f"needs-retry.{client.meta.service_model.service_id.hyphenize()}"
    events.register_first(event, _give_up_on_expired_keys)
    if event.endswith(".ec2"):
        for operation in _UNREPEATABLE:
            events.register_first(f"{event}.{operation}", _only_if_throttled)
    events.register_last(event, _past_the_quota)


def _code(response: Any) -> str | None:
    return response[1].get("Error", {}).get("Code") if response else None


def _only_if_throttled(response: Any, **_event: Any) -> bool | None:
    return None if _code(response) in ("RequestLimitExceeded", "Throttling") else False


def _give_up_on_expired_keys(response: Any, attempts: int, **_event: Any) -> bool | None:
    """botocore would go on for minutes. Credentials that can be renewed have been by the second attempt."""
    return False if _code(response) in ("ExpiredToken", "ExpiredTokenException") and attempts > 2 else None


def _past_the_quota(**event: Any) -> float | None:
    """A client stops repeating anything after about a hundred retries, which a large throttled run soon uses up."""
    from botocore.retries import standard

    if event["response"] and event["response"][0].status_code < 300:
        return None
    policy = standard.RetryPolicy(standard.StandardRetryConditions(ATTEMPTS), standard.ExponentialBackoff())
    context = standard.RetryEventAdapter().create_retry_context(**event)
    return float(policy.compute_retry_delay(context)) if policy.should_retry(context) else None
