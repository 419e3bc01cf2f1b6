"""The one logger. WARNING becomes a task warning, INFO live progress, DETAIL shows with -v and DEBUG with -vvv."""

from __future__ import annotations

import logging

DETAIL = 15

log = logging.getLogger("kopsible.kops")
