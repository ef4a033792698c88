"""A real mediamtx on loopback, and a camera that streams H.264 to it."""

import itertools
import shutil
import signal
import subprocess
import threading
import time
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np

from support.mosquitto import free_port, wait_until
from support.requirements import missing

BITS = 16


class Mediamtx:
    def __init__(self, folder):
        self.binary = shutil.which("mediamtx") or missing("mediamtx is not on PATH (conda-forge)")
        self.folder, self.port, self.process = folder, free_port(), None
        self.url = f"rtsp://127.0.0.1:{self.port}/camera"

    def start(self):
        off = "".join(f"{server}: false\n" for server in ("rtmp", "hls", "webrtc", "srt"))
        (self.folder / "mediamtx.yml").write_text(
            f"rtspAddress: 127.0.0.1:{self.port}\nrtspTransports: [tcp]\n{off}paths:\n  camera:\n"
        )
        log = self.folder / "mediamtx.log"
        with log.open("w") as stream:
            self.process = subprocess.Popen([self.binary], cwd=self.folder, stdout=stream)
        wait_until(lambda: "opened" in log.read_text() or "started" in log.read_text())
        return self

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()


def numbered(pixels, number):
    """Write a number along the top edge, in blocks that survive compression."""
    step = pixels.shape[1] // BITS
    bits = [255 * (number >> bit & 1) for bit in range(BITS)]
    pixels[:16, : step * BITS] = np.repeat(bits, step)[:, None]
    return pixels


def number_of(pixels):
    step = pixels.shape[1] // BITS
    return sum(int(pixels[8, bit * step + step // 2, 1] > 127) << bit for bit in range(BITS))


def encode(path, frames, size, rate=30, bits_per_s=1_000_000):
    """Without B-frames, and with a keyframe a second, as cameras stream."""
    with av.open(str(path), "w") as file:
        options = {"preset": "superfast", "tune": "zerolatency", "g": str(rate), "threads": "1"}
        stream = file.add_stream("libx264", rate, options, width=size[0], height=size[1])
        stream.bit_rate = bits_per_s
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(numbered(pixels, number), "bgr24")
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


class Camera(threading.Thread):
    """Sends a clip round and round. Frame n leaves at `start_s + n / rate`."""

    def __init__(self, clip, url, rate=30, start_s=None):
        super().__init__(daemon=True)
        self.clip, self.url, self.rate, self.stopping = clip, url, rate, threading.Event()
        self.start_s = start_s or time.monotonic() + 0.3
        self.start()

    def run(self):
        options = {"rtsp_transport": "tcp"}
        with (
            suppress(av.FFmpegError),
            av.open(str(self.clip)) as clip,
            av.open(self.url, "w", format="rtsp", options=options) as out,
        ):
            stream = out.add_stream_from_template(clip.streams.video[0])
            packets = [(bytes(p), p.is_keyframe) for p in clip.demux(video=0) if p.size]
            for number, (data, is_keyframe) in enumerate(itertools.cycle(packets)):
                if self.stopping.wait(self.start_s + number / self.rate - time.monotonic()):
                    return
                packet = av.Packet(data)
                packet.time_base, packet.pts, packet.dts = Fraction(1, self.rate), number, number
                packet.stream, packet.is_keyframe = stream, is_keyframe
                out.mux(packet)

    def sent_s(self, pixels, clip_frames):
        """When the latest frame with this number left."""
        now = (time.monotonic() - self.start_s) * self.rate
        return self.start_s + (now - (now - number_of(pixels)) % clip_frames) / self.rate

    def stop(self):
        self.stopping.set()
        self.join(5)
