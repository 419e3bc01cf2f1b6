"""Go's durations and Kubernetes's quantities. Each function raises ValueError for text that is none."""

from __future__ import annotations

import math
import re
from fractions import Fraction

_NUMBER = r"(?:[0-9]{1,30}(?:\.[0-9]{0,30})?|\.[0-9]{1,30})"
_SECOND = 10**9
_NANOSECONDS = {"ns": 1, "us": 10**3, "\u00b5s": 10**3, "\u03bcs": 10**3, "ms": 10**6, "s": _SECOND}
_NANOSECONDS |= {"m": 60 * _SECOND, "h": 3600 * _SECOND}
_DURATION_PART = f"({_NUMBER})({'|'.join(_NANOSECONDS)})"
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_DECIMAL = ("n", "u", "m", "", "k", "M", "G", "T", "P", "E")


def _nanoseconds(text: str) -> int:
    if not re.fullmatch(f"[-+]?(0|({_DURATION_PART}){{1,20}})", text):
        raise ValueError(text)
    total = sum(int(Fraction(number) * _NANOSECONDS[unit]) for number, unit in re.findall(_DURATION_PART, text))
    if total >= 2**63:
        raise ValueError(text)
    return -total if text[0] == "-" else total


def seconds(duration: str) -> float:
    return _nanoseconds(duration) / _SECOND


def canonical_duration(text: str) -> str:
    """`90m` is stored as `1h30m0s`."""
    total = _nanoseconds(text)
    sign, total = "-" if total < 0 else "", abs(total)
    if 0 < total < _SECOND:
        unit = "ns" if total < 10**3 else "\u00b5s" if total < 10**6 else "ms"
        return sign + _in_unit(total, unit)
    minutes, rest = divmod(total, _NANOSECONDS["m"])
    larger = f"{minutes // 60}h{minutes % 60}m" if minutes >= 60 else f"{minutes}m" if minutes else ""
    return sign + larger + _in_unit(rest, "s")


def _in_unit(nanoseconds: int, unit: str) -> str:
    whole, part = divmod(nanoseconds, _NANOSECONDS[unit])
    return f"{whole}.{part * _SECOND // _NANOSECONDS[unit]:09}".rstrip("0").rstrip(".") + unit


def _quantity(text: str) -> tuple[Fraction, str]:
    match = re.fullmatch(f"([-+]?{_NUMBER})([KMGTPE]i|[eE][-+]?[0-9]{{1,2}}|[numkMGTPE]?)", text.strip())
    if not match:
        raise ValueError(text)
    number, suffix = Fraction(match[1]), match[2]
    if suffix in _DECIMAL:
        return number * Fraction(1000) ** (_DECIMAL.index(suffix) - 3), suffix
    return number * (1024 ** _BINARY.index(suffix) if suffix in _BINARY else Fraction(10) ** int(suffix[1:])), suffix


def amount(quantity: str) -> float:
    return float(_quantity(quantity)[0])


def canonical_quantity(text: str) -> str:
    """`0.5` is stored as `500m` and `1024Mi` as `1Gi`: a whole number, with the largest suffix of the same family."""
    value, suffix = _quantity(text)
    sign, value = "-" if value < 0 else "", abs(value)
    if not value:
        return "0"
    if _keeps_spelling(text.strip(), suffix):
        return text.strip()
    if suffix.endswith("i") and value >= 1024 and value.denominator == 1:
        number, steps = _divided(int(value), 1024, len(_BINARY) - 1)
        return f"{sign}{number}{_BINARY[steps]}"
    number, steps = _divided(math.ceil(value * 10**9), 1000, len(_DECIMAL) - 1)
    in_powers = suffix not in _DECIMAL + _BINARY and steps != 3
    return f"{sign}{number}{f'e{steps * 3 - 9}' if in_powers else _DECIMAL[steps]}"


def _keeps_spelling(text: str, suffix: str) -> bool:
    """Kubernetes leaves alone what looks canonical at a glance, such as `+2`, `01Gi` and `1.250`."""
    whole, _point, decimals = text.removesuffix(suffix).lstrip("+-").lstrip("0").partition(".")
    if not whole:
        return False
    if suffix.endswith("i"):
        return not decimals and len(whole) <= 14 - 3 * _BINARY.index(suffix) and int(whole) % 8 != 0
    power = (3 * _DECIMAL.index(suffix) - 9 if suffix in _DECIMAL else int(suffix[1:])) - len(decimals)
    digits = whole + decimals
    return len(digits) <= 18 and power >= -9 and power % 3 == 0 and not digits.endswith("000")


def _divided(number: int, base: int, most_steps: int) -> tuple[int, int]:
    steps = 0
    while number % base == 0 and steps < most_steps:
        number, steps = number // base, steps + 1
    return number, steps


SPELLINGS = {"duration": canonical_duration, "quantity": canonical_quantity}
