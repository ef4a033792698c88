"""What a classifier says about a frame."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rubblescope.tiling import Box

_TILE_FIELDS = ("box", "scores", "alert")


@dataclass(frozen=True)
class Tile:
    """The scores of one part of a frame."""

    box: Box
    scores: dict[str, float]
    alert: bool
    alert_label: str | None = None
    focus: Box | None = None
    """The part that the alert is about. Only a dense graph gives it, and only with an alert."""
    heat: NDArray[np.float32] | None = field(default=None, repr=False, compare=False)
    """What the focus comes from: that class's probability in each cell of the tile."""


@dataclass(frozen=True)
class Classification:
    """The scores of a whole frame, and of its tiles where they were asked for."""

    label: str
    """The most probable class."""
    confidence: float
    """Its probability."""
    scores: dict[str, float]
    """The probability of every class."""
    alert: bool
    """Whether a damage class passes its threshold."""
    alert_label: str | None
    """The most probable damage class that does."""
    tiles: tuple[Tile, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """The fields that `classify --json` prints."""
        fields = asdict(self)
        tiles = [{key: tile[key] for key in _TILE_FIELDS} for tile in fields.pop("tiles")]
        return fields | {"tiles": tiles} if tiles else fields


def alert_label(scores: Mapping[str, float], thresholds: Mapping[str, float]) -> str | None:
    """The most probable damage class that reaches its threshold."""
    passing = [name for name, threshold in thresholds.items() if scores[name] >= threshold]
    return max(passing, key=scores.__getitem__, default=None)
