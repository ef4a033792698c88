"""Scoring a frame and its tiles."""

import math
import time
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from rubblescope.classifier import Classifier
from rubblescope.geodesy import Place
from rubblescope.results import Tile
from rubblescope.tile_scoring import TileScorer
from rubblescope.tiling import Box
from rubblescope_edge.frames import Frame
from rubblescope_edge.geolocation.view import View
from rubblescope_edge.poses import Floats
from rubblescope_edge.quality import is_empty
from rubblescope_edge.settings import Scan
from rubblescope_edge.tile_layout import Boxes, centres, lay_tiles
from rubblescope_edge.tile_schedule import TileSchedule

_MAX_SPARE_S = 1.0
_SLOW_SOURCE_S = 0.2


@dataclass(frozen=True)
class Look:
    """The classifier's word on the whole frame, or on one tile."""

    box: Box
    whole: bool
    label: str | None
    """The best damage class over its threshold."""
    confidence: float
    strength: float
    """How far over: 0 at the threshold, and 1 where the model is as sure as it gets."""
    place: Place | None
    """Of its middle, where that is on the ground."""
    has_tiles: bool = False
    focus: Box | None = None
    """Where in the box the heat map puts the damage."""


class Scanner:
    """Scores every tile of a photo, and those that are due of a video frame."""

    def __init__(self, classifier: Classifier, settings: Scan) -> None:
        self.is_behind = False
        """Whether the last frame ran out of time."""
        self._classifier, self._scorer = classifier, classifier.tile_scorer
        self._settings = settings
        self._schedule = TileSchedule()
        self._pursued: list[Look] = []
        self._origin: Place | None = None
        self._finished_s = time.monotonic()

    def scan(self, frame: Frame, view: View) -> list[Look]:
        """The whole frame's look comes first. A live frame stops at its budget, after one pass."""
        deadline_s = self._deadline_s() if frame.is_live_video else math.inf
        slots, corners = lay_tiles(view, self._settings.tile_m, self._scorer.tile_px)
        boxes, offsets_m = [Box(*row) for row in corners.tolist()], view.offsets_m(centres(corners))
        now_s, order, keys = frame.video_time_s, list(range(len(boxes))), list[Hashable]()
        if now_s is not None:
            keys = self._keys(boxes, offsets_m, view.pose.place)
            pursued = self._pursued_tiles(corners, offsets_m, view.pose.place)
            order = list(dict.fromkeys(pursued + self._schedule.due(boxes, keys, now_s)))
        looks, left = [self._whole_look(frame, view, bool(boxes))], set(order)
        for scored in self._scorer.score(frame.pixels, slots, order, skip=is_empty):
            for index, tile in scored.items():
                if tile:
                    looks.append(_look(tile, self._scorer, view, offsets_m[index]))
                if now_s is not None:
                    self._schedule.note(boxes[index], keys[index], now_s, bool(tile and tile.alert))
            left -= scored.keys()
            if time.monotonic() > deadline_s:
                break
        self.is_behind, self._finished_s = bool(left), time.monotonic()
        return looks

    def pursue(self, looks: list[Look]) -> None:
        """Look here first in the next frame, so that even a slow board confirms what it sees."""
        self._pursued = looks

    def end_video(self) -> None:
        """Frames that follow do not continue those so far."""
        self._schedule, self._pursued = TileSchedule(), []

    def _pursued_tiles(self, tiles: Boxes, offsets_m: Floats, vehicle: Place | None) -> list[int]:
        """The tile that now shows each pursued place, or without one its part of the frame."""
        nearest = []
        for look in self._pursued if len(tiles) else ():
            gaps = centres(tiles) - look.box.middle
            if look.place and vehicle:
                gaps = np.nan_to_num(offsets_m - vehicle.offset_to(look.place), nan=np.inf)
            nearest.append(int(np.hypot(*gaps.T).argmin()))
        return nearest

    def _whole_look(self, frame: Frame, view: View, has_tiles: bool) -> Look:
        result, box = self._classifier.classify(frame.pixels), Box(0, 0, view.width, view.height)
        tile = Tile(box, result.scores, result.alert, result.alert_label)
        look = _look(tile, self._classifier, view, view.offsets_m(np.array([box.middle]))[0])
        return replace(look, whole=True, has_tiles=has_tiles)

    def _deadline_s(self) -> float:
        """A slow camera leaves time to spare, and fewer frames in which to cover the ground."""
        now_s = time.monotonic()
        idle_s = min(now_s - self._finished_s, _MAX_SPARE_S)
        return now_s + max(self._settings.budget_ms / 1000, idle_s - _SLOW_SOURCE_S / 2)

    def _keys(self, boxes: list[Box], offsets_m: Floats, vehicle: Place | None) -> list[Hashable]:
        self._origin = self._origin or vehicle
        if not (self._origin and vehicle):
            return list(boxes)
        patches = (offsets_m + self._origin.offset_to(vehicle)) // (self._settings.tile_m / 2)
        keys, counts = list[Hashable](), Counter[tuple[float, float]]()
        for box, (north, east) in zip(boxes, patches.tolist(), strict=True):
            counts[north, east] += 1  # two tiles of one frame can have their middles in one patch
            keys.append(box if math.isnan(north) else (north, east, counts[north, east]))
        return keys


def _look(tile: Tile, judge: Classifier | TileScorer, view: View, offset_m: Floats) -> Look:
    north_m, east_m = offset_m.tolist()
    vehicle = None if math.isnan(north_m) else view.pose.place
    place = vehicle.moved(north_m, east_m) if vehicle else None
    if not (label := tile.alert_label):
        return Look(tile.box, False, None, 0.0, 0.0, place)
    threshold = judge.thresholds[label]
    span = max(judge.sure - threshold, (1 - threshold) / 4, 1e-6)
    strength = min(1, (tile.scores[label] - threshold) / span)
    return Look(tile.box, False, label, tile.scores[label], strength, place, focus=tile.focus)
