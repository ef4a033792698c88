import os
import time

from rubblescope_edge import Unreadable, Waiting, open_source
from rubblescope_edge.sources import watched
from support.pictures import RED, speckled, write


def items_for(source, seconds):
    end_s, items = time.monotonic() + seconds, []
    while time.monotonic() < end_s:
        items += [item] if not isinstance(item := next(source), Waiting) else []
    return items


def test_each_photo_comes_once_when_it_is_whole(tmp_path):
    jpeg = write(tmp_path / "old.jpg", speckled(RED, 640, 480)).read_bytes()
    source = open_source(tmp_path, watch=True)
    assert [(frame.name, frame.captured_s) for frame in items_for(source, 1)] == [("old.jpg", None)]

    (tmp_path / "101").mkdir()
    (tmp_path / ".new.jpg").write_bytes(jpeg)
    (tmp_path / "101/new.JPG").write_bytes(jpeg[: len(jpeg) // 2])
    begun_s = time.monotonic()
    assert items_for(source, 1.5) == []
    (tmp_path / "101/new.JPG").write_bytes(jpeg)
    [frame] = items_for(source, 1.5)
    assert frame.name == "101/new.JPG"
    assert abs(frame.captured_s - begun_s) < 0.7

    (tmp_path / "101/new.JPG").touch()
    os.utime(write(tmp_path / ".copy.jpg", speckled(RED, seed=1)), (1e9, 1e9))
    (tmp_path / ".copy.jpg").replace(tmp_path / "old.jpg")
    assert [(frame.name, frame.captured_s) for frame in items_for(source, 1.5)] == [
        ("old.jpg", None)
    ]
    source.close()


def test_a_photo_that_stays_broken_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(watched, "PATIENCE_S", 0.2)
    (tmp_path / "1.jpg").touch()
    source = open_source(tmp_path, watch=True)
    assert [type(item) for item in items_for(source, 1.5)] == [Unreadable]
    source.close()
