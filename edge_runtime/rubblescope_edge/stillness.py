"""Telling video frames that show nothing new, as when the vehicle hovers over quiet ground."""

import math

import cv2

from rubblescope.geodesy import Place
from rubblescope.images import Pixels
from rubblescope.resize import resize
from rubblescope_edge.tile_schedule import REVISIT_S

RECHECK_S = 2.0
_SIZE = 56
_MAX_CHANGE = 12
# Over even ground, the picture does not show that the vehicle moves.
_MAX_DRIFT_M = 2.0


class Stillness:
    """A view may rest once it has stood still for long enough that all its tiles were scored."""

    def __init__(self) -> None:
        self._view: tuple[Pixels, Place | None] | None = None
        self._since_s = self._examined_s = -math.inf

    def may_skip(self, pixels: Pixels, place: Place | None, now_s: float) -> bool:
        """Where this says no, the frame must be examined."""
        small = resize(pixels, _SIZE)
        if not self._is_the_same(small, place) or now_s < self._examined_s:
            self._view, self._since_s = (small, place), now_s
        elif self._examined_s - self._since_s > REVISIT_S and now_s - self._examined_s < RECHECK_S:
            return True
        self._examined_s = now_s
        return False

    def stir(self) -> None:
        """Say that the view is not done with: it alerted, or has tiles left to score."""
        self._view = None

    def _is_the_same(self, small: Pixels, place: Place | None) -> bool:
        if not self._view:
            return False
        pixels, then = self._view
        moved = place.distance_m(then) > _MAX_DRIFT_M if place and then else place != then
        return not moved and cv2.norm(small, pixels, cv2.NORM_INF) <= _MAX_CHANGE
