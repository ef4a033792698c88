"""A photo's pose and lens, from what drone makers write in XMP."""

import re
from contextlib import suppress
from datetime import datetime, timezone
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from rubblescope_edge.clocks import FIRST_PLAUSIBLE_YEAR
from rubblescope_edge.geolocation.lens import Lens
from rubblescope_edge.photo_tags.exif import MALFORMED
from rubblescope_edge.poses import Attitude, Pose

MAX_BYTES = 1_000_000
_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
# Yaw, pitch and roll of the camera, level at a pitch of 0: DJI and Autel, Parrot, Skydio.
_CAMERA_ANGLES = ("gimbal{}degree", "camera{}degree", "cameraorientationned/{}")
_PIX4D = re.compile(r"(pix4d|sensefly)\.com/camera")
_LARGEST_NUMBER = 1e6
_STRAIGHT_DOWN = Attitude(0, -90, 0)
_CALIBRATED_FOCAL_ERROR = 0.01


class Xmp:
    """The values by their names in lower case, without namespaces, which makers change often."""

    def __init__(self, packet: bytes) -> None:
        self.values: dict[str, str] = {}
        self._packet = packet[:MAX_BYTES].lower()
        # Writers pad the packet, and GDAL puts a label before it.
        if found := re.search(rb"<(x:xmpmeta|rdf:RDF)\b", packet[:MAX_BYTES]):
            end = packet.rfind(b"</" + found[1] + b">", 0, MAX_BYTES) + len(found[1]) + 3
            with suppress(ParseError, ValueError, RecursionError):
                self._collect(fromstring(packet[found.start() : end].decode(errors="replace")), "")

    def number(self, *names: str) -> float | None:
        """The first of these that is a plausible number or a fraction."""
        for name in names:
            with suppress(*MALFORMED):
                numerator, _, denominator = self.values[name].partition("/")
                if abs(value := float(numerator) / float(denominator or 1)) < _LARGEST_NUMBER:
                    return value
        return None

    @property
    def by_dji(self) -> bool:
        """Whether DJI's namespace is there."""
        return b"drone-dji" in self._packet

    def pose(self) -> Pose:
        """Everything but the EXIF position."""
        # Without RTK, DJI's absolute altitude is barometric, and off by tens of metres.
        has_rtk = (self.number("rtkflag") or 0) >= 16
        rtk_error_m = self.number("rtkstdlat") if has_rtk else None
        return Pose(
            self.number("gpslatitude", "latitude"),
            self.number("gpslongitude", "gpslongtitude", "longitude"),
            height_above_home_m=self.number(
                "relativealtitude", "abovegroundaltitude", *["height"] * self._by_sensefly
            ),
            altitude_msl_m=self.number("altitudeamsl"),
            altitude_ellipsoid_m=self.number("altitudewgs84", *["absolutealtitude"] * has_rtk),
            attitude=self._attitude("flight{}degree")
            or self._angles("heading", "pitchangle", "rollangle"),
            gimbal=self._camera(),
            position_error_m=rtk_error_m or self.number("gpsxyaccuracy") or None,
            altitude_error_m=self.number(*["rtkstdhgt"] * has_rtk, "gpszaccuracy") or None,
        )

    def time(self) -> datetime | None:
        """senseFly gives GPS time here and nowhere else."""
        with suppress(*MALFORMED):
            time = datetime.fromisoformat(self.values["utctime"].removesuffix("Z"))
            if time.year >= FIRST_PLAUSIBLE_YEAR:
                return time if time.tzinfo else time.replace(tzinfo=timezone.utc)
        return None

    def lens(self, full_size_px: tuple[float, float] | None) -> Lens | None:
        """DJI's factory calibration, which is in the pixels of the full-size photo."""
        cx, cy = self.number("calibratedopticalcenterx"), self.number("calibratedopticalcentery")
        if not (size := (2 * cx, 2 * cy) if cx and cy else full_size_px):
            return None
        width, aspect = size[0], size[0] / size[1]
        with suppress(*MALFORMED):
            numbers = self.values["dewarpdata"].rpartition(";")[2].split(",")
            fx, fy, x, y, k1, k2, p1, p2, k3 = map(float, numbers)
            if not self.number("dewarpflag"):
                focal, centre = (fx / width, fy / width), (x / width, y / width)
                return Lens(focal, centre, (k1, k2, p1, p2, k3), _CALIBRATED_FOCAL_ERROR, aspect)
        with suppress(*MALFORMED):
            across = float(self.values["calibratedfocallength"]) / width
            return Lens((across, across), aspect=aspect)
        return None

    @property
    def _by_sensefly(self) -> bool:
        return b"ns.sensefly.com" in self._packet

    def _camera(self) -> Attitude | None:
        for pattern in _CAMERA_ANGLES:
            if attitude := self._attitude(pattern):
                return attitude if any(attitude) else None  # some DJI Minis always write zeros
        # Pix4D's convention, which senseFly shares: a pitch of 0 is straight down.
        body = self._attitude("pix4d:{}")
        return body.carrying(_STRAIGHT_DOWN) if body else None

    def _attitude(self, pattern: str) -> Attitude | None:
        return self._angles(*map(pattern.format, ("yaw", "pitch", "roll")))

    def _angles(self, *names: str) -> Attitude | None:
        yaw, pitch, roll = map(self.number, names)
        return None if yaw is None or pitch is None else Attitude(yaw, pitch, roll or 0)

    def _collect(self, element: Element, parent: str) -> None:
        """A value may be an attribute or an element. One inside a structure gets its path."""
        is_frame = element.tag.startswith(_RDF) or element.tag.endswith("xmpmeta")
        path = parent if is_frame else f"{parent}{_plain(element.tag)}/"
        for name, value in element.attrib.items():
            self.values.setdefault(path + _plain(name), value.strip())
        if text := (element.text or "").strip():
            self.values.setdefault(path.rstrip("/"), text)
        for child in element:
            self._collect(child, path)


def _plain(name: str) -> str:
    """Pix4D's names keep a prefix, since other sensors' tags are called Yaw and Pitch too."""
    namespace, _, local = name.lower().rpartition("}")
    is_angle = local in ("yaw", "pitch", "roll")
    return f"pix4d:{local}" if is_angle and _PIX4D.search(namespace) else local
