import time
from dataclasses import replace

import pytest
from PIL import Image

from rubblescope_edge import Attitude, Frame, Locator, Pipeline, Settings, open_source
from support.flights import FIRE, metres, photo_over, pose_at

FIXED_CAMERA = {"hfov_deg": 77.32, "mount": {"pitch_deg": -90}}


def fly_live(classifier, damage, norths_m, **settings):
    with Pipeline(classifier, settings=Settings(camera=FIXED_CAMERA, **settings)) as pipeline:
        for second, north_m in enumerate(norths_m):
            pose = pose_at(north_m, gimbal=None, attitude=Attitude())
            frame = photo_over(damage, north_m, pose=pose, lens=None, video_time_s=second)
            pipeline.process(replace(frame, captured_s=time.monotonic()))
            time.sleep(0.03)
    return pipeline


def test_run_finds_in_the_keyframes_what_the_flight_missed(colours):
    flight = fly_live(colours, [(FIRE, 200, 20)], [0, 100, 200, 300])
    assert (flight.summary.alerts, flight.summary.keyframes) == (0, 4)
    alerts = []
    with Pipeline(colours, on_alert=alerts.append) as afterwards:
        afterwards.run(flight.keyframes.folder)
    [alert] = alerts
    assert (metres(alert), alert.timed_by) == (pytest.approx((200, 20), abs=5), "capture")
    assert afterwards.summary.keyframes == 0
    with Image.open(flight.keyframes.folder / alert.source) as image:
        assert image.getexif().get_ifd(0x8825)[2][:2] == (46, 30)


def test_hovering_keeps_few(colours):
    assert fly_live(colours, [], [0] * 11).summary.keyframes == 3


def test_the_oldest_give_way_across_sorties_and_other_files_stay(colours):
    first = fly_live(colours, [], [0, 100, 200])
    size = next(first.keyframes.folder.iterdir()).stat().st_size
    (first.keyframes.folder / "mine.jpg").write_bytes(b"kept")
    fly_live(colours, [], [0, 100], keyframes_mb=3.5 * size / 1e6)
    names = sorted(path.name for path in first.keyframes.folder.parent.glob("*/*"))
    assert names == [*(f"keyframe-00000000{number}.jpg" for number in (3, 4, 5)), "mine.jpg"]


def test_a_quota_of_nothing_keeps_nothing(colours):
    assert not fly_live(colours, [], [0], keyframes_mb=0).keyframes.folder.exists()


def test_a_zoomed_keyframe_is_placed_alike_with_the_flights_settings_and_without(colours):
    settings = Settings(camera=FIXED_CAMERA)
    with Pipeline(colours, settings=settings) as pipeline:
        pipeline.process(Frame.live(photo_over([]).pixels, pose_at(zoom=4)))
    [frame] = open_source(pipeline.keyframes.folder)
    for locator in (Locator(settings), Locator()):
        assert metres(locator.view(frame).locate(960, 270))[1] == pytest.approx(12, abs=0.01)
