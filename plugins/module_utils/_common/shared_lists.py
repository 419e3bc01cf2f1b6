"""For a task that reads many clusters and writes nothing: one list serves them all, and each takes its part."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from .concurrency import Memo
from .data import Json

Listing = Callable[[], Iterable[Json]]
Keys = Callable[[Json], Iterable[str]]


class SharedLists:
    """Each list is read once, so never use it to write, or to wait for a change."""

    def __init__(self, readers: int) -> None:
        self.readers = readers
        self._questions: dict[Hashable, tuple[Listing, Keys]] = {}
        self._indexes = Memo(self._index)

    def part(self, question: Hashable, listing: Listing, keys_of: Keys, keys: Iterable[str]) -> list[Json]:
        """Copies of the items that have one of `keys`. The first to ask a question lends it its two functions."""
        self._questions.setdefault(question, (listing, keys_of))
        index = self._indexes(question)
        found = dict(entry for key in keys for entry in index.get(key, ()))
        return [pickle.loads(found[place]) for place in sorted(found)]

    def _index(self, question: Hashable) -> dict[str, list[tuple[int, bytes]]]:
        listing, keys_of = self._questions[question]
        index = defaultdict(list)
        for place, item in enumerate(listing()):
            entry = (place, pickle.dumps(item))
            for key in keys_of(item):
                index[key].append(entry)
        return index
