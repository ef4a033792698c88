"""What a classifier says about a frame."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from rubblescope.tiling import Box


@dataclass(frozen=True)
class Tile:
    """The scores of one part of a frame."""

    box: Box
    scores: dict[str, float]
    alert: bool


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
        if not self.tiles:
            del fields["tiles"]
        return fields


def alert_label(scores: Mapping[str, float], thresholds: Mapping[str, float]) -> str | None:
    """The most probable damage class that reaches its threshold."""
    passing = [name for name, threshold in thresholds.items() if scores[name] >= threshold]
    return max(passing, key=scores.__getitem__, default=None)
