"""Deciding which sightings are a new site, so that a video does not alert on every frame."""

from dataclasses import dataclass

from rubblescope_edge.frames import Frame

SIGHTINGS_TO_CONFIRM = 3
MAX_GAP_S = 0.5


@dataclass
class _Streak:
    sightings: int
    last_seen_s: float


class SiteTracker:
    """A photo with damage is a site. In a video, a streak of frames with one class is.

    A streak ends when its class has been missing for `MAX_GAP_S`, so a flicker does not split it.
    """

    def __init__(self) -> None:
        self._streaks: dict[str, _Streak] = {}

    def confirms_site(self, frame: Frame, label: str | None) -> bool:
        """Take every frame, with the damage class seen in it. True once per site."""
        if (now_s := frame.video_time_s) is None:
            return label is not None
        self._streaks = {
            name: streak
            for name, streak in self._streaks.items()
            if name == label or abs(now_s - streak.last_seen_s) <= MAX_GAP_S
        }
        if label is None:
            return False
        streak = self._streaks.setdefault(label, _Streak(0, now_s))
        streak.sightings += 1
        streak.last_seen_s = now_s
        return streak.sightings == SIGHTINGS_TO_CONFIRM

    def end_video(self) -> None:
        """Frames that follow do not continue those so far."""
        self._streaks.clear()
