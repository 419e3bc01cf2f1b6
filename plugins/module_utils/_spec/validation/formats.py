"""Checks of one value. Each returns what is wrong with it, or None."""

from __future__ import annotations

import base64
import ipaddress
import json
import re
from collections.abc import Callable
from typing import Any

from ..._plan.redact import without_login
from ..schema.units import seconds

Format = Callable[[Any], "str | None"]
Network = ipaddress.IPv4Network | ipaddress.IPv6Network  # pylint: disable=unsupported-binary-operation
Address = ipaddress.IPv4Address | ipaddress.IPv6Address  # pylint: disable=unsupported-binary-operation

DNS_NAME = r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*"
SEMANTIC_VERSION = r"[0-9]{1,4}\.[0-9]{1,4}\.[0-9]{1,4}([-+][-+.0-9A-Za-z]+)?"
_PLACEHOLDER = r"\$[{(]|\$[A-Z_]{2}|\{\{|[<>`]"


def network(text: str | None) -> Network | None:
    """None for what is unset or malformed; `cidr` reports the latter."""
    try:
        return ipaddress.ip_network(text, strict=False) if text and re.search(r"/[0-9]+$", text) else None
    except ValueError:
        return None


def address(text: str | None) -> Address | None:
    try:
        return ipaddress.ip_address(text or "")
    except ValueError:
        return None


def overlap(one: Network | None, other: Network | None) -> bool:
    return one is not None and other is not None and one.overlaps(other)


def outside(inner: Network | None, outer: Network | None) -> bool:
    return inner is not None and outer is not None and not (inner[0] in outer and inner[-1] in outer)


def one_of(choices: str) -> Format:
    allowed = choices.split()
    return lambda value: None if str(value) in allowed else f"is {value!r}; use one of {', '.join(allowed)}"


def aws_zone(text: str) -> str | None:
    """The region is taken from it, so no look-up can tell what is wrong."""
    return (
        None if re.fullmatch(r"[a-z-]+-[0-9]+[a-z]", text) else f"{text} is not an AWS zone; write it like us-east-1a"
    )


def between(lowest: int, highest: int) -> Format:
    return lambda value: None if lowest <= value <= highest else f"is {value}; it must be from {lowest} to {highest}"


def at_least(lowest: int) -> Format:
    return lambda value: None if value >= lowest else f"is {value}; it must be at least {lowest}"


def zero_or_at_least(shortest: str) -> Format:
    return lambda value: (
        None if seconds(value) == 0 or seconds(value) >= seconds(shortest) else f"must be 0s, or at least {shortest}"
    )


def _quoted(text: str) -> str:
    """An address may be faulty because of the password in it."""
    return repr(without_login(text) if ":" in text.rpartition("@")[0] else text)


def matching(pattern: str, what: str) -> Format:
    def check(value: Any) -> str | None:
        if re.fullmatch(pattern, str(value), re.ASCII):
            return None
        return literal(str(value)) or f"{_quoted(str(value))} is not {what}"

    return check


def arn(service: str, resource: str, example: str) -> Format:
    return matching(
        f"arn:[^:]*:[^:]*:[^:]*:[^:]*:{resource}", f"an ARN such as arn:aws:{service}:123456789012:{example}"
    )


def literal(text: str) -> str | None:
    """For names whose alphabet is wide, but which end up in paths, scripts or tags."""
    if re.search(_PLACEHOLDER, text):
        return f"{_quoted(text)} looks like a placeholder that was never filled in; put the real value there"
    if re.search(r"[\x00-\x1f\x7f]|(^|/)\.\.(/|$)", text):
        return f"{_quoted(text)} must be one line, without control characters or a .. step"
    return None


def cidr(text: str) -> str | None:
    parsed = network(text)
    if parsed is None:
        single = address(text)
        return f"{text!r} is not a CIDR such as {f'{text}/{single.max_prefixlen}' if single else '10.0.0.0/16'}"
    if address(text.partition("/")[0]) != parsed.network_address:
        return f"{text} has host bits set; did you mean {parsed}?"
    return None


def loose_cidr(text: str) -> str | None:
    return None if network(text) else cidr(text)


def cidr_or_prefix_list(text: str) -> str | None:
    return literal(text) if text.startswith("pl-") else cidr(text)


def ipv6_cidr(text: str) -> str | None:
    if (part := re.fullmatch(r"/([0-9]{1,3})#[0-9a-f]+", text)) and int(part[1]) <= 128:
        return None
    return cidr(text) if ":" in text else f"{text!r} is neither an IPv6 CIDR nor a part of the network such as /64#1"


def ip(text: str) -> str | None:
    return None if address(text) else f"{text!r} is not an IP address"


def port_range(text: str) -> str | None:
    if match := re.fullmatch(r"([0-9]{1,5})(?:([-+])([0-9]{1,5}))?", text.strip()):
        first = int(match[1])
        if first <= int(match[3] or first) + (first if match[2] == "+" else 0) <= 65535:
            return None
    return f"{text!r} is not a range of ports such as 30000-32767"


STATEMENT_KEYS = {
    key.lower(): key
    for key in ("Sid", "Effect", "Principal", "Action", "NotAction", "Resource", "NotResource", "Condition")
}


def policy_statements(text: str) -> str | None:
    try:
        statements = json.loads(text) or []
    except (ValueError, RecursionError) as error:
        return f"is not valid JSON: {error}"
    if not isinstance(statements, list) or not all(isinstance(statement, dict) for statement in statements):
        return "must be a JSON list of IAM statements, without the policy document around it"
    for number, statement in enumerate(statements, 1):
        # kOps reads the keys in any case.
        if {key.lower(): value for key, value in statement.items()}.get("effect") not in ("Allow", "Deny"):
            return f"statement {number} needs an Effect of Allow or Deny"
        if unknown := [key for key in statement if key.lower() not in STATEMENT_KEYS]:
            return f"statement {number} cannot have {', '.join(unknown)}; use {', '.join(STATEMENT_KEYS.values())}"
    return None


def detection_method(ip_version: int) -> Format:
    def check(text: str) -> str | None:
        method, _equals, argument = text.partition("=")
        target = address(argument)
        fits = {
            "first-found": True,
            "can-reach": target is not None and target.version == ip_version,
            "interface": bool(argument),
            "skip-interface": bool(argument),
        }
        if fits.get(method) and "=" not in argument:
            return None
        return (
            f"is {text!r}; use first-found, can-reach=IPv{ip_version}-ADDRESS, interface=REGEX or skip-interface=REGEX"
        )

    return check


def ssh_public_key(text: str) -> str | None:
    """Never quotes the text, which may be a private key given by mistake."""
    try:
        kind, encoded, *_comment = text.split()
        blob = base64.b64decode(encoded, validate=True)
    except ValueError:
        kind, blob = "", b""
    # The key is a row of strings, each after its length, and the first repeats its kind.
    end = 0
    while end < len(blob):
        end += 4 + int.from_bytes(blob[end : end + 4], "big")
    if kind and blob[4:].startswith(kind.encode()) and end == len(blob):
        return None
    return "is not an OpenSSH public key; give the line in the .pub file, such as ssh-ed25519 AAAA..."
