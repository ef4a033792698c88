"""The subtitles in which DJI drones log their flight. Each model has its own dialect."""

import math
import re
from contextlib import suppress
from datetime import datetime, timezone

from rubblescope.geodesy import Place, valid_place
from rubblescope_edge.geolocation.lens import focal_from_35mm
from rubblescope_edge.poses import Attitude, Pose
from rubblescope_edge.telemetry.timeline import Gimbal, Timeline

CUE = re.compile(r"^[ \t]*(\d{1,3}):(\d\d):(\d\d)[,.](\d{1,3})[ \t]*-->.*", re.MULTILINE)
_MAX_CUE_CHARACTERS = 2000
_NUMBER = r"[-+]?\d{1,9}(?:\.\d{1,15})?"
_PAIR = re.compile(rf"\b([a-z_]{{1,20}})(?:[ \t]?:[ \t]*|(?<=\bh)[ \t]*)({_NUMBER})(ft)?")
_GROUP = re.compile(r"\b(gps|rtk|home|f\.pry|g\.pry)[ \t]*\(([^()]{0,100})\)")
_COORDINATE = re.compile(rf"\s*([nsew]?)\s*:?\s*({_NUMBER})\s*([nsew]?)\s*")
_DATE = re.compile(r"(\d{4})[-./](\d\d?)[-./](\d\d?)[ t]+(\d\d?):(\d\d):(\d\d)(?:[,.:](\d{3}))?")
_RECEIVER_ERROR_M = 2.5
_METRES_PER_DEGREE = 111_000
_FOOT_M = 0.3048
_VIDEO_ASPECT = 16 / 9


def parse_srt(text: str) -> Timeline:
    """On the video's own time. Absolute altitudes are left out, being off by up to 100 m."""
    timeline = Timeline()
    timeline.is_utc = False
    _, *parts = CUE.split(text)
    focals_mm = {}
    for start in range(0, len(parts), 5):
        hours, minutes, seconds, fraction, body = parts[start : start + 5]
        time_s = 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")
        focals_mm[time_s] = _add_cue(timeline, time_s, body[:_MAX_CUE_CHARACTERS].lower())
    _add_lens(timeline, focals_mm)
    return timeline


def _add_cue(timeline: Timeline, time_s: float, body: str) -> float:
    """Add all but the lens, and give its focal length."""
    pairs = _PAIR.findall(body)
    texts = {key: number for key, number, _ in pairs}
    numbers = {key: float(number) * (_FOOT_M if feet else 1) for key, number, feet in pairs}
    groups = {name: inside.split(",") for name, inside in _GROUP.findall(body)}
    position = groups["rtk"] if _place(groups.get("rtk", []), False) else groups.get("gps", [])
    # The Matrice 300 alone puts the latitude first, and alone has metres for the third value.
    lat_first = len(position) > 2 and position[2].strip().endswith("m") and "gps(" in body
    if "latitude" in texts and re.search(r"longt?itude[ :]*[-+.\d]+\s*[\],\s]", body):
        position, lat_first = (
            [texts["latitude"], texts.get("longitude") or texts.get("longtitude", "")],
            True,
        )
    timeline.fixes.add(time_s, _fix(position, lat_first, numbers))
    if home := _place(groups.get("home", []), lat_first):
        timeline.homes.add(time_s, home)
    if attitude := _pitch_roll_yaw(groups.get("f.pry", [])):
        timeline.attitudes.add(time_s, attitude)
    gimbal = _pitch_roll_yaw(groups.get("g.pry", []))
    if gimbal := gimbal or _pitch_roll_yaw(
        [texts.get(f"gb_{a}", "") for a in ("pitch", "roll", "yaw")]
    ):
        timeline.gimbals.add(time_s, Gimbal(gimbal))
    if stamp := _DATE.search(body):
        with suppress(ValueError):
            year, month, day, hour, minute, second, millisecond = map(int, stamp.groups("0"))
            local = datetime(
                year, month, day, hour, minute, second, 1000 * millisecond, timezone.utc
            )
            timeline.clock_offsets_s.add(time_s, local.timestamp() - time_s)
    return _focal_mm(texts)


def _fix(position: list[str], lat_first: bool, numbers: dict[str, float]) -> Pose | None:
    if not (place := _place(position, lat_first)):
        return None
    # Four decimals, as most older models write, are steps of 11 m.
    decimals = max(len(part.strip().partition(".")[2]) for part in position[:2])
    rounding_m = _METRES_PER_DEGREE * 10.0 ** -max(decimals, 3) / math.sqrt(12)
    heights = (numbers[key] for key in ("rel_alt", "h", "barometer", "hb") if key in numbers)
    return Pose(
        *place,
        height_above_home_m=next(heights, None),
        position_error_m=math.hypot(_RECEIVER_ERROR_M, rounding_m),
    )


def _place(parts: list[str], lat_first: bool) -> Place | None:
    found = [match for part in parts[:2] if (match := _COORDINATE.fullmatch(part))]
    if len(found) < 2:
        return None
    letters = [match[1] or match[3] for match in found]
    one, other = (
        -abs(float(match[2])) if letter in ("s", "w") else float(match[2])
        for match, letter in zip(found, letters, strict=True)
    )
    if letters[0]:
        lat_first = letters[0] in "ns"
    elif max(abs(one), abs(other)) > 90:
        lat_first = abs(other) > 90
    return valid_place(one, other) if lat_first else valid_place(other, one)


def _pitch_roll_yaw(parts: list[str]) -> Attitude | None:
    angles = [float(found[0]) for part in parts if (found := re.search(_NUMBER, part))]
    return Attitude(angles[2], angles[0], angles[1]) if len(angles) == 3 else None


def _focal_mm(texts: dict[str, str]) -> float:
    """The 35 mm equivalent, or 0. NaN under digital zoom, which only some models count into it.

    Older models write it in tenths, and the zoom in ten-thousandths.
    """
    if float(texts.get("dzoom_ratio") or texts.get("dzoom") or 1) not in (0, 1, 10_000):
        return math.nan
    focal = texts.get("focal_len", "0")
    return max(0, float(focal) if "." in focal or float(focal) < 100 else float(focal) / 10)


def _add_lens(timeline: Timeline, focals_mm: dict[float, float]) -> None:
    """The widest lens of the clip counts as the one without zoom."""
    widest_mm = min((focal_mm for focal_mm in focals_mm.values() if focal_mm > 0), default=0)
    if widest_mm:
        half_width = 0.5 / focal_from_35mm(widest_mm, _VIDEO_ASPECT)
        timeline.hfovs_deg.add(0, 2 * math.degrees(math.atan(half_width)))
    for time_s, focal_mm in focals_mm.items():
        timeline.zooms.add(time_s, focal_mm / (widest_mm or 1) or None)
