from datetime import datetime, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL.ExifTags import GPS, Base
from PIL.TiffImagePlugin import IFDRational

from rubblescope_edge import Fix
from rubblescope_edge.exif import parse_fix, parse_time, read_exif
from rubblescope_sim import save_geotagged
from support.pictures import RED, plain

TAGS = {
    GPS.GPSLatitudeRef: "S",
    GPS.GPSLatitude: (33.0, 30.0, 0.0),
    GPS.GPSLongitudeRef: "E",
    GPS.GPSLongitude: (151.0, 15.0, 0.0),
}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {GPS.GPSLatitudeRef: b"s\0", GPS.GPSStatus: "A"},
        {GPS.GPSLatitudeRef: "South"},
        {GPS.GPSLatitude: 33.5},
        {GPS.GPSLatitude: (-33.0, 30.0, 0.0)},
    ],
)
def test_the_ways_of_writing_one_position(changes):
    assert parse_fix(TAGS | changes) == Fix(-33.5, 151.25)


@pytest.mark.parametrize(
    "changes",
    [
        {GPS.GPSStatus: "V"},
        {GPS.GPSLatitude: (0, 0, 0), GPS.GPSLongitude: (0, 0, 0)},
        {GPS.GPSLatitude: (IFDRational(0, 0),) * 3},
        {GPS.GPSLatitude: (91, 0, 0)},
        {GPS.GPSLatitude: (33, 75, 0)},
        {GPS.GPSLatitude: ()},
        {GPS.GPSLatitudeRef: ""},
        {GPS.GPSLongitude: (-151, 15, 0)},
    ],
)
def test_a_void_or_doubtful_position_is_no_fix(changes):
    assert parse_fix(TAGS | changes) is None


def test_the_equator_is_a_place():
    assert parse_fix(TAGS | {GPS.GPSLatitude: (0, 0, 0)}) == Fix(0, 151.25)


VALUES = st.floats() | st.text(max_size=12) | st.binary(max_size=4) | st.tuples(*[st.floats()] * 3)


@given(st.dictionaries(st.sampled_from([*TAGS, GPS.GPSDateStamp, GPS.GPSTimeStamp]), VALUES))
def test_any_tags_give_a_valid_answer_or_none(changes):
    gps = TAGS | {GPS.GPSDateStamp: "2026:02:06"} | changes
    fix, time = parse_fix(gps), parse_time(gps, {})
    assert fix is None or (abs(fix.lat) <= 90 and abs(fix.lon) <= 180)
    assert time is None or time.tzinfo == timezone.utc


@given(lat=st.floats(-90, 90), lon=st.floats(0.01, 180) | st.floats(-180, -0.01))
def test_a_position_survives_a_file(tmp_path_factory, lat, lon):
    path = tmp_path_factory.getbasetemp() / "tagged.jpg"
    save_geotagged(plain(RED), path, lat, lon)
    fix, _ = read_exif(path)
    assert (fix.lat, fix.lon) == pytest.approx((lat, lon), abs=1e-7)


NOON = datetime(2026, 2, 6, 12, tzinfo=timezone.utc)
LOCAL = {Base.DateTimeOriginal: "2026:02:06 15:00:00"}


@pytest.mark.parametrize(
    ("gps", "details", "expected"),
    [
        ({GPS.GPSDateStamp: "2026:02:06", GPS.GPSTimeStamp: (12, 0, 0)}, LOCAL, NOON),
        ({}, LOCAL | {Base.OffsetTimeOriginal: "+03:00"}, NOON),
        ({}, LOCAL, None),
        ({GPS.GPSDateStamp: "1980:01:06", GPS.GPSTimeStamp: (0, 0, 0)}, {}, None),
    ],
)
def test_only_a_time_with_a_zone_is_used(gps, details, expected):
    assert parse_time(gps, details) == expected


@pytest.mark.parametrize(
    ("photo", "near"),
    [("brighton/DJI_0018.JPG", (46.843, -91.994)), ("sensefly/IMG_0446.jpg", (41.035, -83.305))],
)
def test_real_drone_photos(real_data, photo, near):
    fix, _ = read_exif(real_data / "flights" / photo)
    assert (fix.lat, fix.lon) == pytest.approx(near, abs=2e-3)
