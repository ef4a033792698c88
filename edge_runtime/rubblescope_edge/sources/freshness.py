"""When a live frame was really captured, and whether it is still worth having."""

import math

import numpy as np

from rubblescope.images import Pixels
from rubblescope_edge.clocks import RemoteClock

MAX_DELAY_S = 1.0
MAX_REPEAT_S = 3.0
_STEADY_FRAMES = 4
_MAX_BURST_S = 2.0
_SAMPLE_STEP_PX = 8


class ArrivalClock:
    """For one connection. Old frames come in a burst on opening, and after a stall."""

    def __init__(self, stamped: bool) -> None:
        self._clock = RemoteClock() if stamped else None
        self._first_s: float | None = None
        self._last = (math.nan, math.nan)
        self._steady = 0

    def sent_s(self, stamp_s: float, arrived_s: float) -> float | None:
        """When the frame would have arrived without delay. None if it is old, or may be."""
        if not self._clock:
            return arrived_s
        sent_s = self._clock.local_s(stamp_s, arrived_s) if stamp_s > 0 else arrived_s
        if self._first_s is None:
            self._first_s = arrived_s
        if self._steady < _STEADY_FRAMES and arrived_s - self._first_s < _MAX_BURST_S:
            at_pace = arrived_s - self._last[1] >= 0.8 * (stamp_s - self._last[0])
            self._last, self._steady = (stamp_s, arrived_s), self._steady + 1 if at_pace else 0
            return None
        return sent_s if arrived_s - sent_s <= MAX_DELAY_S else None


class RepeatWatch:
    """A capture card or an encoder may go on sending its last picture when the camera has gone."""

    def __init__(self) -> None:
        self._sample: Pixels = np.zeros(0, np.uint8)
        self._since_s = 0.0

    def first_seen_s(self, pixels: Pixels, sent_s: float) -> float:
        """When this very picture first came."""
        sample = pixels[::_SAMPLE_STEP_PX, ::_SAMPLE_STEP_PX].copy()
        if not np.array_equal(sample, self._sample):
            self._sample, self._since_s = sample, sent_s
        return self._since_s
