"""Threads, which serve as processes would, since numpy works without the interpreter's lock."""

from __future__ import annotations

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_MOST_THREADS = 4  # each holds a part of the traces, so this bounds the memory


class Workers:
    def __init__(self) -> None:
        has_affinity = hasattr(os, "sched_getaffinity")
        cores = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
        self.count = min(cores, _MOST_THREADS)
        self._pool = ThreadPoolExecutor(self.count)
        self._is_closed = threading.Event()

    def close(self) -> None:
        self._is_closed.set()
        self._pool.shutdown(cancel_futures=True)

    def stop_if_closed(self) -> None:
        """Long work calls this now and then, so that an error or an interrupt ends it."""
        if self._is_closed.is_set():
            raise CancelledError

    def map(self, work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
        started: deque[Future[_Result]] = deque()
        for item in items:
            try:
                started.append(self._pool.submit(work, item))
            except RuntimeError:  # there was no room for a thread's stack
                raise MemoryError from None
            if len(started) > 2 * self.count:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
