"""The reference goes the other way, from the ground to a pixel, through PROJ, SciPy and OpenCV."""

import math

import cv2
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pyproj import Geod, Transformer
from scipy.spatial.transform import Rotation

from rubblescope import UsageError
from rubblescope_edge import Attitude, Lens, Pose
from support.flights import DOWN, LENS, metres, pose_at, view_of

GEOD = Geod(ellps="WGS84")
CALIBRATION = {
    "size_px": (1920, 1080),
    "focal_px": (1300, 1290),
    "centre_px": (950, 555),
    "distortion": (-0.26, 0.1, 0.001, -0.0005, -0.025),
}


def project(lat, lon, height_m, airframe, mount, target):
    local = Transformer.from_pipeline(
        f"+proj=pipeline +step +proj=cart +ellps=WGS84 "
        f"+step +proj=topocentric +ellps=WGS84 +lat_0={lat} +lon_0={lon} +h_0={height_m}"
    )
    east, north, up = local.transform(*target, 0)
    turn = Rotation.from_euler("ZYX", [airframe, mount], degrees=True)
    forward, right, down = (turn[0] * turn[1]).inv().apply([north, east, -up])
    assume(forward > 0 and math.hypot(right, down) < 1.05 * forward)
    (fx, fy), (cx, cy) = CALIBRATION["focal_px"], CALIBRATION["centre_px"]
    matrix = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1.0]])
    point, zero = np.array([[right, down, forward]]), np.zeros(3)
    pixel, _ = cv2.projectPoints(point, zero, zero, matrix, np.array(CALIBRATION["distortion"]))
    return pixel.ravel() + 0.5


@given(
    lat=st.floats(-75, 75).filter(lambda lat: abs(lat) > 0.01),
    lon=st.floats(-180, 180) | st.just(179.9999),
    airframe=st.tuples(st.floats(-180, 180), st.floats(-15, 15), st.floats(-15, 15)),
    mount=st.tuples(st.floats(-20, 20), st.floats(-90, -45), st.floats(-20, 20)),
    bearing_deg=st.floats(-40, 40),
    distance_m=st.floats(0, 90),
)
def test_a_pixel_lands_where_it_was_projected_from(
    lat, lon, airframe, mount, bearing_deg, distance_m
):
    target = GEOD.fwd(lon, lat, airframe[0] + bearing_deg, distance_m)[:2]
    pixel = project(lat, lon, 60, airframe, mount, target)
    camera = {
        "calibration": CALIBRATION,
        "mount": dict(zip(("yaw_deg", "pitch_deg", "roll_deg"), mount, strict=True)),
    }
    pose = Pose(lat, lon, height_above_home_m=60, attitude=Attitude(*airframe))
    found = view_of(pose, None, camera=camera).locate(*pixel / 2)
    assert GEOD.inv(*target, found.lon, found.lat)[2] < 0.02


@pytest.mark.parametrize(
    ("gimbal", "pixel", "expected"),
    [
        (DOWN, (480, 0), (27, 0)),
        (DOWN, (960, 270), (0, 48)),
        (Attitude(90, -90, 0), (480, 0), (0, 27)),
        (Attitude(180, -45, 0), (480, 270), (-60, 0)),
    ],
)
def test_cases_that_can_be_done_in_the_head(gimbal, pixel, expected):
    found = view_of(pose_at(gimbal=gimbal)).locate(*pixel)
    assert metres(found) == pytest.approx(expected, abs=0.01)
    assert (found.located_by, found.reason) == ("takeoff", None)


@pytest.mark.parametrize(
    ("changes", "lens", "reason"),
    [
        ({}, None, "field of view"),
        ({"zoom": None}, LENS, "field of view"),
        ({}, Lens((0.6, 0.6), aspect=4 / 3), "field of view"),
        ({"gimbal": None, "attitude": Attitude()}, LENS, "direction"),
        ({"gimbal": Attitude(math.nan, -90)}, LENS, "direction"),
        ({"height_above_home_m": None, "altitude_msl_m": 500}, LENS, "height"),
        ({"height_above_home_m": -20}, LENS, "height"),
        ({"gimbal": Attitude(0, -5)}, LENS, "horizon"),
        ({"gimbal": Attitude(0, 30)}, LENS, "horizon"),
        ({"gimbal": Attitude(0, -11), "height_above_home_m": 3000}, LENS, "range"),
    ],
)
def test_what_is_unknown_gives_the_vehicles_position_and_says_so(changes, lens, reason):
    found = view_of(pose_at(**changes), lens).locate(480, 270)
    assert (metres(found), found.located_by) == ((0, 0), "vehicle")
    assert reason in found.reason
    assert found.uncertainty_m > (5 if reason == "height" else 100)


def test_the_vehicles_uncertainty_reaches_as_far_as_the_pixel_can_be():
    true_m = math.hypot(*metres(view_of(pose_at(height_above_home_m=110)).locate(0, 0)))
    for lens, height_m in ((LENS, None), (None, 110)):
        found = view_of(pose_at(height_above_home_m=height_m), lens).locate(0, 0)
        assert true_m < found.uncertainty_m < 2.5 * true_m


def test_without_a_fix_there_is_no_position():
    assert view_of(Pose(0, 0, height_above_home_m=60, gimbal=DOWN)).locate(1, 1) is None


@pytest.mark.parametrize(
    ("heights", "located_by", "north_m"),
    [
        ({"height_above_ground_m": 20, "height_above_terrain_m": 40}, "rangefinder", 9),
        ({"height_above_ground_m": math.nan, "height_above_terrain_m": 40}, "terrain-report", 18),
        ({"height_above_ground_m": 1.5}, "takeoff", 27),
        ({"height_above_terrain_m": -12}, "takeoff", 27),
    ],
)
def test_the_best_known_ground_is_used(heights, located_by, north_m):
    found = view_of(pose_at(**heights)).locate(480, 0)
    assert (found.located_by, metres(found)[0]) == (located_by, pytest.approx(north_m, abs=0.01))


@pytest.mark.parametrize("changes", [{"zoom": 2}, {"hfov_deg": 50, "zoom": 2}])
def test_zoom_narrows_the_view(changes):
    assert metres(view_of(pose_at(**changes)).locate(960, 270))[1] == pytest.approx(24, abs=0.01)


def test_the_uncertainty_is_that_of_a_monte_carlo_run():
    random, slant = np.random.default_rng(0), Attitude(30, -50, 0)
    stated = view_of(pose_at(gimbal=slant)).locate(800, 150)
    errors_m = []
    for north_m, east_m, height_m, yaw, pitch, roll, focal in random.standard_normal((1500, 7)):
        gimbal = Attitude(4 * yaw, pitch, roll).carrying(slant)
        height = 60 + math.hypot(1.5, 10) * height_m
        pose = pose_at(2.5 * north_m, 2.5 * east_m, gimbal=gimbal, height_above_home_m=height)
        found = view_of(pose, LENS.zoomed(1 + 0.03 * focal)).locate(800, 150)
        errors_m.append(found.place.distance_m(stated.place))
    assert stated.uncertainty_m == pytest.approx(np.percentile(errors_m, 95), rel=0.07)


def test_a_better_ground_and_a_better_fix_shrink_the_uncertainty():
    poses = (
        {},
        {"height_above_ground_m": 60},
        {"height_above_ground_m": 60, "position_error_m": 0.02},
    )
    doubts_m = [view_of(pose_at(**pose)).locate(960, 0).uncertainty_m for pose in poses]
    assert doubts_m == sorted(set(doubts_m), reverse=True)


def test_a_pixel_beyond_the_distortions_fold_is_not_placed():
    folded = Lens((0.4, 0.4), distortion=(-0.4, 0, 0, 0, 0))
    view = view_of(pose_at(), folded)
    assert (view.locate(500, 270).located_by, view.locate(0, 0).located_by) == (
        "takeoff",
        "vehicle",
    )


def test_an_impossible_lens_is_refused():
    with pytest.raises(UsageError, match="field of view"):
        Lens.from_hfov(180)
