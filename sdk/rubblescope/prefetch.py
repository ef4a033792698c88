"""Decoding in threads, a bounded way ahead of whoever takes the results."""

import itertools
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Each may hold a whole photo in memory.
DECODERS = min(8, os.cpu_count() or 1)


def map_ahead(
    function: Callable[[T], R], items: Iterable[T], workers: int, ahead: int
) -> Generator[R, None, None]:
    """`map`, in order, with at most `ahead` results made or under way beyond the one in use."""
    pool, pending = ThreadPoolExecutor(workers, "prefetch"), deque[Future[R]]()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def read_ahead(items: Generator[T, None, None], ahead: int) -> Generator[T, None, None]:
    """The same items, made in one thread of their own."""
    taken = map_ahead(lambda _: [*itertools.islice(items, 1)], itertools.count(), 1, ahead)
    with closing(items), closing(taken):
        for [item] in itertools.takewhile(bool, taken):
            yield item
