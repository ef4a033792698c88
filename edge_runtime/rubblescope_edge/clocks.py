"""Living with clocks that are unset, or that run on another device."""

import math
from datetime import datetime, timezone

# A device whose clock was never set reports a year before this.
FIRST_PLAUSIBLE_YEAR = 2001
_PLAUSIBLE_S = (datetime(FIRST_PLAUSIBLE_YEAR, 1, 1, tzinfo=timezone.utc).timestamp(), 2**32)
# A board without a real-time clock starts in 1970, or on the day that its system was built.
_FIRST_BOARD_YEAR = 2026
_CREEP = 0.02
# Stamps that advance more slowly than this are a counter, not a backlog.
_SLOWEST_PACE = 0.05
_MAX_SLOW_STAMPS = 5
_MAX_REORDERING_S = 5.0


def utc_from(posix_s: float) -> datetime | None:
    """That instant, unless it comes from an unset or corrupt clock."""
    plausible = _PLAUSIBLE_S[0] <= posix_s < _PLAUSIBLE_S[1]
    return datetime.fromtimestamp(posix_s, timezone.utc) if plausible else None


def board_time() -> tuple[datetime, bool]:
    """This computer's time, and whether its clock looks set. No order or timeout may rest on it."""
    now = datetime.now(timezone.utc)
    return now, now.year >= _FIRST_BOARD_YEAR


class RemoteClock:
    """Turns a sender's stamps into our time, so that data that was held up keeps its true age.

    The quickest arrival so far shows the offset between the two clocks. That creeps, to follow
    drift, and starts afresh when the sender restarts or its stamps turn out to mean nothing.
    """

    def __init__(self) -> None:
        self._offset_s = math.inf
        self._last = (-math.inf, -math.inf)
        self._slow_stamps = 0

    def local_s(self, stamp_s: float, arrived_s: float) -> float:
        """When, by our clock, something with this stamp would have arrived without delay."""
        advanced_s, waited_s = stamp_s - self._last[0], arrived_s - self._last[1]
        if -_MAX_REORDERING_S < advanced_s <= 0:  # a repeat, or overtaken on the way
            return stamp_s + self._offset_s
        self._last = (stamp_s, arrived_s)
        self._slow_stamps = self._slow_stamps + 1 if advanced_s < waited_s * _SLOWEST_PACE else 0
        if advanced_s <= 0 or waited_s < 0 or self._slow_stamps >= _MAX_SLOW_STAMPS:
            self._offset_s = math.inf
        self._offset_s = min(arrived_s - stamp_s, self._offset_s + _CREEP * min(abs(advanced_s), 1))
        return stamp_s + self._offset_s
