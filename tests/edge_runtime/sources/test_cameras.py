import itertools
import threading
import time

import cv2
import numpy as np
import pytest

from rubblescope import ImageError, UsageError
from rubblescope_edge import Frame, Settings, Waiting, open_source
from rubblescope_edge.settings import Camera as CameraSettings
from rubblescope_edge.sources import cameras, live
from rubblescope_edge.sources.freshness import ArrivalClock
from support.pictures import GREEN, speckled
from support.rtsp import Camera, Mediamtx, encode

CLIP_FRAMES = 300


@pytest.fixture
def jetson(monkeypatch):
    monkeypatch.setattr(cameras, "is_jetson", lambda: True)
    monkeypatch.setattr(cameras, "has_gstreamer", lambda: True)


@pytest.mark.parametrize(
    ("text", "name", "target"),
    [
        ("0", "usb:0", "0"),
        ("/dev/video2@1920x1080", "usb:/dev/video2", "/dev/video2"),
        ("csi:1@1280x720", "csi:1", "sensor-id=1 ! video/x-raw(memory:NVMM),width=1280,height=720"),
        ("RTSP://me:secret@cam:8554/a?pw=secret", "rtsp://cam:8554", "parsebin ! nvv4l2decoder"),
        ("gst:videotestsrc", "gstreamer", "format=BGR ! appsink drop=true"),
    ],
)
def test_what_a_jetson_opens(jetson, text, name, target):
    camera = cameras.parse_camera(text, CameraSettings())
    assert camera.name == name
    assert target in str(camera.target)
    assert "secret" not in repr(camera)


def test_a_url_cannot_add_to_the_pipeline(jetson):
    with pytest.raises(UsageError, match="percent-encoded"):
        open_source('rtsp://cam/" ! filesink location="x')


def test_a_pipeline_without_gstreamer_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(cameras, "has_gstreamer", lambda: False)
    with pytest.raises(ImageError, match="system-site-packages"):
        open_source("videotestsrc ! appsink")


def test_a_camera_cannot_take_its_poses_from_a_log():
    with pytest.raises(UsageError, match="live telemetry"):
        open_source("usb:9", Settings(telemetry={"source": "old.tlog"}))


def until(items, condition, timeout_s=20):
    """The items up to the first that meets the condition, and the time that took."""
    start_s, seen = time.monotonic(), []
    for item in items:
        seen.append(item)
        if condition(item):
            return seen, time.monotonic() - start_s
        assert time.monotonic() - start_s < timeout_s
    return None


def is_frame(item):
    return isinstance(item, Frame)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    frames = (speckled(GREEN, 320, 240, seed) for seed in range(CLIP_FRAMES))
    return encode(tmp_path_factory.mktemp("clip") / "clip.mp4", frames, (320, 240))


@pytest.fixture
def server(tmp_path):
    server = Mediamtx(tmp_path).start()
    yield server
    server.stop()


def test_rtsp_gives_the_newest_frame_notices_a_freeze_and_comes_back(server, clip):
    items = open_source(server.url, Settings(camera={"latency_s": 0.5}))
    until(items, lambda item: item == Waiting("lost"))
    camera = Camera(clip, server.url)
    for _ in range(4):  # a slow consumer: the stream runs a second ahead of each frame
        *_, frame = until(items, is_frame)[0]
        sent_s = camera.sent_s(frame.pixels, CLIP_FRAMES)
        assert time.monotonic() - sent_s < 0.6
        assert frame.captured_s == pytest.approx(sent_s - 0.5, abs=0.3)
        time.sleep(1)

    server.freeze()
    frozen_s = time.monotonic()
    seen, waited_s = until(items, lambda item: item == Waiting("frozen"))
    assert waited_s < 5
    assert all(item.captured_s + 0.5 < frozen_s + 0.2 for item in filter(is_frame, seen))

    server.stop()
    camera.stop()
    camera = Camera(clip, server.start().url)
    *_, frame = until(items, is_frame, 30)[0]
    assert time.monotonic() - camera.sent_s(frame.pixels, CLIP_FRAMES) < 0.6

    camera.stop()
    assert until(items, lambda item: item in (Waiting("lost"), Waiting("frozen")))[1] < 5
    items.close()


class Device:
    """A driver that gives these frames at 50 a second, and then never answers."""

    def __init__(self, frames, released):
        self.frames, self.released = frames, released

    def grab(self):
        time.sleep(0.02)
        self.pixels = next(self.frames, None)
        return self.pixels is not None or not self.released.wait()

    def retrieve(self):
        return True, self.pixels

    isOpened = get = release = lambda *_: 1  # noqa: N815


def test_a_driver_that_hangs_is_left_behind_and_a_repeated_picture_keeps_its_time(monkeypatch):
    released, still = threading.Event(), speckled(GREEN)
    devices = iter(
        [Device(iter([np.flip(still)]), released), Device(itertools.repeat(still), released)]
    )
    monkeypatch.setattr(cv2, "VideoCapture", lambda *_: next(devices))
    monkeypatch.setattr(live, "READ_TIMEOUT_S", 0.5)
    monkeypatch.setattr(live, "SILENCE_S", 0.7)
    items = open_source("usb:0")
    until(items, lambda item: item == Waiting("frozen"))
    until(items, is_frame)
    seen, waited_s = until(items, lambda item: item == Waiting("frozen"))
    assert waited_s < 5
    assert len({item.captured_s for item in filter(is_frame, seen)}) == 1
    released.set()
    items.close()


def test_a_decoder_that_falls_behind_passes_off_no_old_frame():
    clock = ArrivalClock(stamped=True)
    sent_s = {index: clock.sent_s(index / 30, index / 12) for index in range(300)}
    assert all(time_s is None or abs(time_s - index / 30) < 0.1 for index, time_s in sent_s.items())
    assert sent_s[299] is None


@pytest.mark.parametrize(
    "source", ["rtsp://me:12345#x@cam/live", "rstp://cam/user=me&password=12345"]
)
def test_a_mistyped_url_is_refused_without_its_password(source):
    with pytest.raises((ImageError, UsageError)) as refusal:
        open_source(source)
    assert "12345" not in str(refusal.value)
