import os

import numpy as np
import pytest

from rubblescope import ImageError
from rubblescope_edge import Frame, Unreadable, open_source
from support.pictures import RED, plain, write, write_video


def test_photos_go_on_after_a_bad_one(tmp_path):
    write(tmp_path / "1.jpg", plain(RED))
    (tmp_path / "2.jpg").write_text("no picture")
    write(tmp_path / "later/3.JPG", plain(RED))
    first, second, third = open_source(tmp_path)
    assert (first.name, first.fix, third.name) == ("1.jpg", None, "later/3.JPG")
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
