"""Naming and opening live cameras."""

import platform
import re
import sys
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import cv2

from rubblescope.errors import ImageError, UsageError
from rubblescope_edge.settings import Camera

READ_TIMEOUT_S = 2.0
OPEN_TIMEOUT_S = 5.0
# Streams that carry the camera's own stamps. MJPEG over HTTP gets made-up ones.
_STAMPED_SCHEMES = ("rtsp", "rtsps", "rtmp", "srt", "udp", "tcp")
_DEVICE = re.compile(
    r"(?:(?P<kind>usb|csi):(?://)?|(?=\d|/dev/v))(?P<device>\d{1,3}|/dev/v[\w/:.-]+?)"
    r"(?:@(?P<width>\d{2,5})x(?P<height>\d{2,5}))?",
    re.IGNORECASE,
)
_NEWEST_ONLY = "appsink drop=true max-buffers=1 sync=false"
_TO_BGR = "videoconvert ! video/x-raw,format=BGR"
_FROM_JETSON_MEMORY = f"nvvidconv ! video/x-raw,format=BGRx ! {_TO_BGR} ! {_NEWEST_ONLY}"


@dataclass(frozen=True)
class LiveCamera:
    """How to open one camera. Only `name` is fit to be shown."""

    name: str
    target: str | int = field(repr=False)
    api: int
    stamped: bool = False
    """Whether its frames carry times by which a backlog can be told."""
    size: tuple[int, int] | None = None

    def open(self) -> cv2.VideoCapture:
        """A capture, which may have failed to open."""
        limits = []
        if self.api == cv2.CAP_FFMPEG:
            limits = [
                *(cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, round(1000 * OPEN_TIMEOUT_S)),
                *(cv2.CAP_PROP_READ_TIMEOUT_MSEC, round(1000 * READ_TIMEOUT_S)),
                *(cv2.CAP_PROP_N_THREADS, 1),  # each further thread holds a frame back
            ]
        capture = cv2.VideoCapture(self.target, self.api, limits)
        if self.size:  # USB 2 carries large frames at full rate only as JPEG
            capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
            capture.set(cv2.CAP_PROP_FRAME_WIDTH, self.size[0])
            capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self.size[1])
        return capture


def parse_camera(text: str, settings: Camera) -> LiveCamera | None:
    """The camera that `text` names, if it names one."""
    if found := _DEVICE.fullmatch(text):
        return _device(found)
    if re.match(rf"({'|'.join(_STAMPED_SCHEMES)}|https?)://", text, re.IGNORECASE):
        return _stream(text, settings.hardware_decoder and is_jetson())
    if text.startswith("gst:") or " ! " in text:
        pipeline = text.removeprefix("gst:").strip()
        if "appsink" not in pipeline:
            pipeline += f" ! {_TO_BGR} ! {_NEWEST_ONLY}"
        return _gstreamer("gstreamer", pipeline)
    return None


def is_jetson() -> bool:
    """Its kernel's name says so."""
    return "tegra" in platform.release()


def has_gstreamer() -> bool:
    """JetPack's and Debian's OpenCV have it. The one from pip does not."""
    return bool(re.search(r"GStreamer:\s+YES", cv2.getBuildInformation()))


def _device(found: re.Match[str]) -> LiveCamera:
    device = found["device"]
    size = (int(found["width"]), int(found["height"])) if found["width"] else None
    if (found["kind"] or "").lower() != "csi":
        api = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
        return LiveCamera(
            f"usb:{device}", int(device) if device.isdigit() else device, api, size=size
        )
    if not device.isdigit():
        raise UsageError("a CSI camera is given by its sensor's number, as in csi:0")
    width, height = size or (1920, 1080)
    mode = f"video/x-raw(memory:NVMM),width={width},height={height},format=NV12"
    pipeline = f"nvarguscamerasrc sensor-id={device} ! {mode} ! {_FROM_JETSON_MEMORY}"
    return _gstreamer(f"csi:{device}", pipeline)


def _stream(url: str, in_hardware: bool) -> LiveCamera:
    try:
        parts = urlsplit(url)
        if url.count("@") > parts.netloc.count("@") and not parts.username:
            raise ValueError("a password has cut the host short")
        # Cameras take passwords in the path and the query too.
        name = f"{parts.scheme}://{parts.hostname or ''}{f':{parts.port}' if parts.port else ''}"
    except ValueError:
        raise UsageError("the stream's URL is malformed; percent-encode its password") from None
    if re.search(r'[\s"\\]', url):
        raise UsageError(
            "a stream's URL must have its spaces, quotes and backslashes percent-encoded"
        )
    url = parts.scheme + url[len(parts.scheme) :]
    if not (in_hardware and parts.scheme.startswith("rtsp")):
        return LiveCamera(name, url, cv2.CAP_FFMPEG, stamped=parts.scheme in _STAMPED_SCHEMES)
    # parsebin takes H.264 and H.265 alike.
    source = f'rtspsrc location="{url}" latency=0 protocols=tcp ! application/x-rtp,media=video'
    decoder = "parsebin ! nvv4l2decoder enable-max-performance=1"
    return _gstreamer(name, f"{source} ! {decoder} ! {_FROM_JETSON_MEMORY}", stamped=True)


def _gstreamer(name: str, pipeline: str, stamped: bool = False) -> LiveCamera:
    if not has_gstreamer():
        raise ImageError(
            f"{name} needs an OpenCV with GStreamer, which pip's is not. Uninstall that one, and "
            "use the system's through `python -m venv --system-site-packages`"
        )
    return LiveCamera(name, pipeline, cv2.CAP_GSTREAMER, stamped)
