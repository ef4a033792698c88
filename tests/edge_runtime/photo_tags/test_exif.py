from datetime import datetime, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL.ExifTags import GPS, Base
from PIL.TiffImagePlugin import IFDRational

from rubblescope_edge.photo_tags import read_tags
from rubblescope_edge.photo_tags.exif import parse_lens, parse_place, parse_time
from support.pictures import RED, save_photo, speckled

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
    assert parse_place(TAGS | changes) == (-33.5, 151.25)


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
    assert parse_place(TAGS | changes) is None


def test_the_equator_is_a_place():
    assert parse_place(TAGS | {GPS.GPSLatitude: (0, 0, 0)}) == (0, 151.25)


VALUES = st.floats() | st.text(max_size=12) | st.binary(max_size=4) | st.tuples(*[st.floats()] * 3)


@given(st.dictionaries(st.sampled_from([*TAGS, GPS.GPSDateStamp, GPS.GPSTimeStamp]), VALUES))
def test_any_tags_give_a_valid_answer_or_none(changes):
    gps = TAGS | {GPS.GPSDateStamp: "2026:02:06"} | changes
    fix, time = parse_place(gps), parse_time(gps, {})
    assert fix is None or (abs(fix.lat) <= 90 and abs(fix.lon) <= 180)
    assert time is None or time.tzinfo == timezone.utc


@given(lat=st.floats(-90, 90), lon=st.floats(0.01, 180) | st.floats(-180, -0.01))
def test_a_position_survives_a_file(tmp_path_factory, lat, lon):
    path = tmp_path_factory.getbasetemp() / "tagged.jpg"
    save_photo(path, speckled(RED), lat, lon)
    fix = read_tags(path).pose
    assert (fix.lat, fix.lon) == pytest.approx((lat, lon), abs=1e-7)


NOON = datetime(2026, 2, 6, 12, tzinfo=timezone.utc)
LOCAL = {Base.DateTimeOriginal: "2026:02:06 15:00:00"}


@pytest.mark.parametrize(
    ("gps", "details", "expected"),
    [
        ({GPS.GPSDateStamp: "2026:02:06", GPS.GPSTimeStamp: (12, 0, 0)}, LOCAL, NOON),
        ({}, LOCAL | {Base.OffsetTimeOriginal: "+03:00"}, NOON),
        ({}, LOCAL | {Base.SubsecTimeOriginal: "25"}, datetime(2026, 2, 6, 15, 0, 0, 250_000)),
        ({GPS.GPSDateStamp: "1980:01:06", GPS.GPSTimeStamp: (0, 0, 0)}, {}, None),
    ],
)
def test_a_time_has_a_zone_only_where_the_photo_gives_one(gps, details, expected):
    assert parse_time(gps, details) == expected


@pytest.mark.parametrize(
    ("photo", "near"),
    [("brighton/DJI_0018.JPG", (46.843, -91.994)), ("sensefly/IMG_0446.jpg", (41.035, -83.305))],
)
def test_real_drone_photos(real_data, photo, near):
    fix = read_tags(real_data / "flights" / photo).pose
    assert (fix.lat, fix.lon) == pytest.approx(near, abs=2e-3)


EQUIVALENT = {Base.FocalLengthIn35mmFilm: 24}
PITCH = {
    Base.FocalLength: 8.8,
    Base.FocalPlaneXResolution: 4147.0,
    Base.FocalPlaneResolutionUnit: 3,
}
FULL = {Base.ExifImageWidth: 5472, Base.ExifImageHeight: 3648}


@pytest.mark.parametrize(
    "details",
    [EQUIVALENT, PITCH | FULL, PITCH | EQUIVALENT, EQUIVALENT | {Base.FocalLength: 0}],
    ids=["35 mm", "pitch, shrunk", "pitch left behind by a resize", "zero"],
)
def test_one_lens_by_several_tags(details):
    assert parse_lens(details, 1368, 912).focal_px(1368, 912) == pytest.approx(912, rel=0.01)


@pytest.mark.parametrize("details", [{}, {Base.FocalLength: 8.8}, {Base.FocalLengthIn35mmFilm: 0}])
def test_no_field_of_view_is_assumed(details):
    assert parse_lens(details, 1368, 912) is None
