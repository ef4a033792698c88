"""Progress bars on stderr."""

import os
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")

_LOGGED_INTERVAL_S = 30


def is_follower() -> bool:
    """Whether `torchrun` has started another process that speaks for this one."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ.get("RANK") != "0"


def track(items: Iterable[T], description: str, total: int, done: int = 0) -> Iterator[T]:
    """Yield `items` under a progress bar. Into a log file, it is redrawn only now and then."""
    interval_s = 0.2 if sys.stderr.isatty() else _LOGGED_INTERVAL_S
    with tqdm(
        desc=description,
        total=total,
        initial=done,
        mininterval=interval_s,
        delay=interval_s,
        disable=is_follower(),
    ) as bar:
        for item in items:
            yield item
            bar.update()
