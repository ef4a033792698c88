from dataclasses import replace

import numpy as np
import pytest

from rubblescope_edge import Pipeline
from support.flights import FIRE, photo_over, pose_at


def examined(classifier, frames):
    """The tenths of a second at which a frame was scored."""
    outcomes = []
    with Pipeline(classifier, on_frame=outcomes.append) as pipeline:
        summary = pipeline.run(replace(f, video_time_s=tick / 10) for tick, f in enumerate(frames))
    ticks = [tick for tick, outcome in enumerate(outcomes) if not outcome.skipped]
    assert summary.unchanged == len(frames) - len(ticks)
    return ticks


def test_a_hover_over_quiet_ground_is_looked_at_every_two_seconds(colours):
    lawn, random = photo_over([]), np.random.default_rng(0)
    noisy = [lawn.pixels + random.integers(0, 2, lawn.pixels.shape, np.uint8) for _ in range(3)]
    frames = [replace(lawn, pixels=pixels) for pixels in noisy] * 14
    assert examined(colours, frames) == [*range(7), 26]


def test_a_small_change_is_looked_at_at_once_and_until_its_tiles_are_scored(colours):
    lawn, changed = photo_over([]), photo_over([])
    changed.pixels[200:220, 300:320] = FIRE
    assert examined(colours, [lawn] * 10 + [changed] * 10) == [*range(7), *range(10, 17)]


@pytest.mark.parametrize("case", ["alerts", "moves"])
def test_a_view_that_alerts_or_moves_over_even_ground_never_rests(colours, case):
    lawn = photo_over([])
    moving = [replace(lawn, pose=pose_at(north_m)) for north_m in range(15)]
    frames = [photo_over([(FIRE, 0, 0)])] * 15 if case == "alerts" else moving
    assert examined(colours, frames) == list(range(15))
