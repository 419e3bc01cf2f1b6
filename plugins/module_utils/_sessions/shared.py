"""For a task that reads many clusters and writes nothing: a question that several of them ask is sent once."""

from __future__ import annotations

import pickle
import threading
from collections.abc import Collection
from concurrent.futures import Future
from functools import partial
from typing import Any, cast

from .._common.concurrency import Memo, settle
from .sessions import Sessions

# For each service. More would only pay for handshakes, and be throttled.
_CALLS_AT_ONCE = 20


class _Wrapper:
    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


class _Remembering(_Wrapper):
    """Calls each of `methods` once for the same arguments. Every caller gets its own copy of the answer."""

    def __init__(self, inner: Any, methods: Collection[str]) -> None:
        super().__init__(inner)
        self._answers: dict[str, Future[bytes]] = {}
        self._slots = threading.Semaphore(_CALLS_AT_ONCE)
        for method in methods:
            setattr(self, method, partial(self._ask, method))

    def _ask(self, method: str, /, *arguments: Any, **named: Any) -> Any:
        mine: Future[bytes] = Future()
        answer = self._answers.setdefault(repr((method, arguments, named)), mine)
        if answer is mine:
            with self._slots:  # pickling is many times faster than deepcopy
                settle(mine, lambda: pickle.dumps(getattr(self._inner, method)(*arguments, **named)))
        return pickle.loads(answer.result())


class _Aws(_Wrapper):
    def __init__(self, inner: Any) -> None:
        super().__init__(inner)
        self._apis: Memo[Any, _Remembering] = Memo(lambda api: _Remembering(api, ("call", "optional", "items")))

    def api(self, service: str, region: str | None = None) -> Any:
        return self._apis(self._inner.api(service, region))


class _Sessions(_Wrapper):
    def __init__(self, inner: Sessions) -> None:
        super().__init__(inner)
        self.http = _Remembering(inner.http, ("get",))
        self.google = _Remembering(inner.google, ("call", "optional", "items"))
        self._aws: Memo[None, _Aws] = Memo(lambda _key: _Aws(inner.aws))

    @property
    def aws(self) -> _Aws:
        return self._aws(None)


def with_shared_reads(sessions: Sessions) -> Sessions:
    """Never use it to write, or to wait for a change."""
    return cast(Sessions, _Sessions(sessions))
