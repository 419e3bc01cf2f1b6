"""Markdown in which users' text stays text, and which keeps to a number of lines.

The rules for escapes and code spans are those of the GitHub Flavored Markdown specification.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

_LONGEST_CODE = 120
# An underscore inside a word starts no emphasis.
_MARKUP = re.compile(r"[\\`*\[<&~$]|(?<![^\W_])_|_(?![^\W_])")
# No backslash stops a mention or a link to an issue, but a code span does.
_REFERENCE = re.compile(r"(?<![^\W_])([@#][\w/-]+)")


def _one_line(text: str) -> str:
    """Line breaks, terminal escapes and marks that reverse the text all become spaces."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)


def code(text: str) -> str:
    text = _one_line(text if len(text) <= _LONGEST_CODE else text[: _LONGEST_CODE - 3] + "...")
    if "`" not in text:
        return f"`{text or ' '}`"
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return f"{fence} {text} {fence}"


def prose(text: str) -> str:
    parts = _REFERENCE.split(_one_line(text))
    return "".join(code(part) if index % 2 else _MARKUP.sub(r"\\\g<0>", part) for index, part in enumerate(parts))


def listing(items: Iterable[str], most: int, form: Callable[[str], str] = code) -> str:
    distinct = list(dict.fromkeys(items))
    rest = f" and {len(distinct) - most} more" if len(distinct) > most else ""
    return ", ".join(map(form, distinct[:most])) + rest


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


@dataclass(frozen=True)
class Section:
    heading: str
    # Each is one line of Markdown.
    items: Sequence[str]
    # Whether it is shortened only after all other sections are down to one line.
    is_vital: bool = False


def document(title: str, sections: Iterable[Section], most_lines: int) -> str:
    filled = [section for section in sections if section.items]
    lines = [f"### {title}"]
    for section, room in zip(filled, _shares(filled, most_lines - 1 - 2 * len(filled)), strict=True):
        items = list(section.items)
        if len(items) > room:
            items[room - 1 :] = [f"{'and ' * (room > 1)}{len(items) - room + 1} more, which the task's result lists"]
        lines += ["", f"#### {section.heading}", *(f"- {item}" for item in items)]
    return "\n".join(lines) + "\n"


def _shares(sections: Sequence[Section], room: int) -> list[int]:
    """The longest section gives up a line, until all fit."""
    shares = [min(len(section.items), room) for section in sections]
    while sum(shares) > room:
        longer = (index for index, share in enumerate(shares) if share > 1)
        shares[max(longer, key=lambda index: (not sections[index].is_vital, shares[index]))] -= 1
    return shares
