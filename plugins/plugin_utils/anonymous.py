"""Text that may be published, because it no longer tells whose cloud it came from.

Nobody knows all that a cloud may quote in an error. So a word stays only if its shape is known to be harmless.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

HIDDEN = "<hidden>"

_WORD = re.compile(r"""[^\s"'`,;()\[\]{}]+""")
_HARMLESS = re.compile(
    r"""
      [A-Z]?[a-z]{1,20}(-[a-z]{1,20}){0,3}  # plain words, and the kinds in a plan
    | [a-z]{1,20}(_[a-z]{1,20}){1,4}        # options
    | [a-z]{0,20}([A-Z][a-z]{1,20}){1,8}(ID|IP)?(\.([A-Z][a-z]{1,20}){1,8})?  # error codes and fields
    | [A-Z]{1,12}(_[A-Z]{1,12}){0,4}        # abbreviations and constants
    | [a-z0-9-]{2,24}:([A-Z][a-z]{1,20}){1,8}  # permissions on AWS
    | (compute|dns|iam|resourcemanager|storage)\.[a-zA-Z]{1,30}\.[a-zA-Z]{1,30}  # permissions on Google Cloud
    | v?\d{1,4}(\.\d{1,3}){0,2}             # counts, statuses and versions
    | [-<>=]* | ec2 | EC2 | s3 | S3 | <hidden>
    """,
    re.VERBOSE,
)
# A name that somebody chose can look like a plain word, so one that is introduced as a name goes too.
_INTRODUCED_NAME = re.compile(
    r"""\b((?:account|bucket|cloud|container|domain|folder|organization|profile|project|role|tenant|user)(?:\ ?name)?
        (?:["']?\s?[:=]?\s?["'`(\[]|["']?\s?[:=]\s?))[^\s"'`)\]][^"'`)\]\n]{0,64}""",
    re.IGNORECASE | re.VERBOSE,
)


def anonymous(text: str, private: Iterable[str], cluster_name: str) -> str:
    """`private` holds the values that are known to be so. `cluster_name` is random, and may stay."""
    for value in sorted(filter(None, private), key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", HIDDEN, text, flags=re.IGNORECASE)
    text = _INTRODUCED_NAME.sub(rf"\1{HIDDEN}", text)
    return _WORD.sub(lambda match: _shown(match[0], cluster_name), text)


def _shown(word: str, cluster_name: str) -> str:
    core = word.rstrip(".:!?")
    without_cluster = core.removesuffix(cluster_name).removesuffix(".")
    return word if _HARMLESS.fullmatch(without_cluster) else HIDDEN + word[len(core) :]
