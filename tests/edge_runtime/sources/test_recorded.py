import os

import numpy as np
import pytest

from rubblescope import ImageError, UsageError
from rubblescope_edge import Frame, Settings, Unreadable, open_source
from support.pictures import RED, plain, save_photo, write, write_video


def test_photos_go_on_after_a_bad_one(tmp_path):
    write(tmp_path / "1.jpg", plain(RED))
    (tmp_path / "2.jpg").write_text("no picture")
    write(tmp_path / "later/3.JPG", plain(RED))
    first, second, third = open_source(tmp_path)
    assert (first.name, first.pose.place, third.name) == ("1.jpg", None, "later/3.JPG")
    assert "2.jpg" in second.reason


@pytest.mark.parametrize("name", ["clip.mp4", "Flug 100%d ü.MOV"], ids=ascii)
def test_a_video_gives_every_frame_with_its_time(tmp_path, name):
    path = write_video(tmp_path / "new.mp4", [plain(RED)] * 5).rename(tmp_path / name)
    assert [frame.video_time_s for frame in open_source(path)] == pytest.approx(
        [0, 0.1, 0.2, 0.3, 0.4]
    )


def test_a_video_name_that_opencv_cannot_take_is_explained(tmp_path):
    (path := tmp_path / os.fsdecode(b"\xe9t\xe9.mp4")).touch()
    with pytest.raises(ImageError, match="rename it"):
        open_source(path)


def test_a_cut_video_gives_what_it_has_and_says_so(tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (40, 48, 64, 3), np.uint8)
    path = write_video(tmp_path / "clip.avi", list(noise))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    *frames, last = open_source(path)
    assert len(frames) > 10
    assert isinstance(last, Unreadable)
    assert "of 40 frames" in last.reason


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("absent", "neither a folder"),
        ("notes.txt", "neither a photo"),
        ("bad.mp4", "damaged"),
        ("", "no photos"),
    ],
)
def test_a_source_without_frames_fails_at_once(tmp_path, name, cause):
    for junk in ("notes.txt", "bad.mp4"):
        (tmp_path / junk).write_text("words\n" * 999)
    with pytest.raises(ImageError, match=cause):
        open_source(tmp_path / name)


@pytest.mark.parametrize("clip", ["aphill_240_1fps_crf32.mp4", "aphill_short.ts"])
def test_real_clips_are_read_whole(real_data, clip):
    items = list(open_source(real_data / "flights/video" / clip))
    assert len(items) > 20
    assert all(isinstance(item, Frame) for item in items)


def gpx(path, seconds):
    points = (
        f'<trkpt lat="{10 + s / 1e4}" lon="20">'
        f"<time>2026-02-06T12:{s // 60:02}:{s % 60:02}Z</time></trkpt>"
        for s in range(seconds)
    )
    path.write_text(f"<gpx><trk><trkseg>{''.join(points)}</trkseg></trk></gpx>")
    return str(path)


def test_a_video_finds_the_subtitles_beside_it(tmp_path):
    clip = write_video(tmp_path / "DJI_1.mp4", [plain(RED)] * 40)
    cues = (
        f"{s + 1}\n00:00:0{s},000 --> 00:00:0{s + 1},000\nGPS(20.0,10.000{s},9)\n" for s in (0, 1)
    )
    (tmp_path / "dji_1.SRT").write_text("\n".join(cues))
    lats = [frame.pose.lat for frame in open_source(clip)]
    assert (lats[5], lats[-1]) == (pytest.approx(10.00005), None)


def test_a_video_lies_in_a_longer_log_only_where_it_is_said_to(tmp_path):
    clip, log = write_video(tmp_path / "clip.mp4", [plain(RED)] * 5), gpx(tmp_path / "a.gpx", 300)
    with pytest.raises(UsageError, match="--log-offset"):
        open_source(clip, Settings(telemetry={"source": log}))
    *_, frame = open_source(clip, Settings(telemetry={"source": log, "log_offset_s": 100}))
    assert (frame.pose.lat, f"{frame.time:%X}") == (pytest.approx(10.01004), "12:01:40")


@pytest.mark.parametrize(
    ("zone", "offset_s", "own", "lat"),
    [
        ("+02:00", None, (), 10.003),
        (None, -7200, (), 10.003),
        (None, None, (), None),
        ("+02:00", None, (5, 6), 5),
    ],
)
def test_a_photo_meets_a_log_only_in_a_known_zone(tmp_path, zone, offset_s, own, lat):
    details = {0x9003: "2026:02:06 14:00:30"} | ({0x9011: zone} if zone else {})
    photo = save_photo(tmp_path / "1.jpg", plain(RED), *own, details=details)
    telemetry = {"source": gpx(tmp_path / "a.gpx", 60), "log_offset_s": offset_s}
    [frame] = open_source(photo, Settings(telemetry=telemetry))
    assert frame.pose.lat == (lat and pytest.approx(lat))
