import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rubblescope import Classifier
from rubblescope_edge import Attitude, Frame, Locator, Pose
from rubblescope_edge.scanning import Scanner
from rubblescope_edge.settings import Scan
from rubblescope_edge.tile_layout import MAX_TILES, centres, lay_tiles
from support.flights import FIRE, LENS, photo_over, pose_at, view_of

UHD = (3840, 2160)


@pytest.mark.parametrize("height_m", [40, 60, 120, 300])
def test_tiles_are_sized_in_metres(height_m):
    boxes = lay_tiles(view_of(pose_at(height_above_home_m=height_m), size=UHD), 30, 224).boxes
    assert (boxes[:, 2] - boxes[:, 0]) * height_m / 2400 == pytest.approx(30, rel=0.07)


def test_tiles_shrink_into_the_distance_and_stop_short_of_the_horizon():
    view = view_of(pose_at(gimbal=Attitude(0, -25)), size=UHD)
    boxes = lay_tiles(view, 30, 224).boxes
    sides_m = (boxes[:, 2] - boxes[:, 0]) * view.pixel_sizes_m(centres(boxes))
    assert 24 < np.median(sides_m) < 37
    assert 15 < sides_m.min() < sides_m.max() < 50


@pytest.mark.parametrize(
    ("size", "count"), [((256, 256), 0), ((1920, 1080), 45), ((10_000, 30), 88)]
)
def test_without_a_scale_tiles_follow_the_frame(size, count):
    assert len(lay_tiles(view_of(Pose(), size=size), 30, 224).slots) == count


@given(st.floats(35, 3000), st.floats(-90, -40), st.floats(-180, 180))
def test_tiles_stay_inside_and_leave_no_ground_out(height_m, pitch_deg, roll_deg):
    pose = pose_at(height_above_home_m=height_m, gimbal=Attitude(0, pitch_deg, roll_deg))
    view = view_of(pose, size=(1920, 1080))
    slots, boxes = lay_tiles(view, 30, 224)
    assert [slot.box for slot in slots] == [*map(tuple, boxes)]
    assert len(set(slots)) == len(slots)
    assert len(boxes) <= 1.2 * MAX_TILES
    assert ((boxes >= 0) & (boxes <= (1920, 1080) * 2)).all()
    points = np.random.default_rng(0).uniform(0, (1920, 1080), (200, 2))
    near = points[np.hypot(*view.offsets_m(points).T) < min(3 * height_m, 2000)][:, None]
    assert ((near >= boxes[:, :2]) & (near <= boxes[:, 2:])).all(2).any(1).all()


def tiles_scored(scanner, frame):
    return len(scanner.scan(frame, Locator().view(frame))) - 1


def test_a_video_rests_on_ground_that_it_has_just_seen_unless_that_alerted(colours):
    for damage, expected in (([], [15, 0, 0, 15]), ([(FIRE, 12, 33)], [15, 6, 6, 15])):
        scanner = Scanner(colours, Scan())
        frames = [photo_over(damage, video_time_s=time_s) for time_s in (0, 0.1, 0.2, 0.75)]
        assert [tiles_scored(scanner, frame) for frame in frames] == expected


@pytest.mark.parametrize(("precision", "height_m"), [("fp32", 60), ("int8", 170)])
def test_live_frames_share_the_tiles_out_under_the_budget(colour_bundle, precision, height_m):
    """Only the INT8 graph has a dense twin."""
    scanner = Scanner(Classifier.load(colour_bundle, precision=precision), Scan(budget_ms=0))
    pixels, pose, seen = photo_over([]).pixels, pose_at(height_above_home_m=height_m), []
    for tick in range(9):
        frame = Frame(pixels, pose, video_time_s=tick / 10, captured_s=0, lens=LENS)
        seen.append({look.box for look in scanner.scan(frame, Locator().view(frame))[1:]})
    every = set(map(tuple, lay_tiles(Locator().view(frame), 30, 32).boxes))
    assert seen[0] < set.union(*seen) == every
