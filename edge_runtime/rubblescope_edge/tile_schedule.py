"""Which tiles of a video frame are worth scoring, when the last frame showed much the same."""

import math
from collections.abc import Hashable, Sequence

from rubblescope.tiling import Box

REVISIT_S = 0.5
_SUSPECT_FOR_S = 0.35
_SUSPECT_URGENCY = 1.0
_MEMORY_S = 30.0


class TileSchedule:
    """New ground goes first, then what alerted or is stale.

    A tile's key names what it shows: its patch of ground, or without one its place in the frame.
    """

    def __init__(self) -> None:
        self._scored_s: dict[Hashable, float] = {}
        self._suspects: list[tuple[float, Box]] = []
        self._swept_s = -math.inf

    def due(self, boxes: Sequence[Box], keys: Sequence[Hashable], now_s: float) -> list[int]:
        """The indices of the tiles to score, the most urgent first."""
        self._suspects = [(t, box) for t, box in self._suspects if abs(now_s - t) <= _SUSPECT_FOR_S]
        urgencies = {}
        for index, (box, key) in enumerate(zip(boxes, keys, strict=True)):
            urgency = abs(now_s - self._scored_s.get(key, math.inf)) / REVISIT_S
            if any(box.overlaps(suspect) for _, suspect in self._suspects):
                urgency = 2 * urgency + _SUSPECT_URGENCY
            if urgency >= 0.99:
                urgencies[index] = urgency
        return sorted(urgencies, key=lambda index: -urgencies[index])

    def note(self, box: Box, key: Hashable, now_s: float, alerted: bool) -> None:
        """Say that a tile was scored."""
        self._scored_s[key] = now_s
        if alerted:
            self._suspects.append((now_s, box))
        if abs(now_s - self._swept_s) > _MEMORY_S:
            self._swept_s = now_s
            self._scored_s = {k: t for k, t in self._scored_s.items() if abs(now_s - t) < _MEMORY_S}
