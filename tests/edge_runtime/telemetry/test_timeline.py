import pytest
from hypothesis import given
from hypothesis import strategies as st

from rubblescope_edge import Attitude, Pose
from rubblescope_edge.clocks import RemoteClock
from rubblescope_edge.telemetry.timeline import Gimbal, Timeline
from support.flights import metres, pose_at


def flown(*norths_m):
    """A fix a second. None is a lost one, and ... is silence."""
    timeline = Timeline()
    for second, north_m in enumerate(norths_m):
        if north_m is not ...:
            timeline.fixes.add(second, None if north_m is None else pose_at(north_m))
    return timeline


@pytest.mark.parametrize(
    ("norths_m", "time_s", "expected"),
    [
        ((0, 10), 0.25, 2.5),
        ((0, 10), 1.5, 15),
        ((0, 10), 2.6, None),
        ((0, 10), -1.6, None),
        ((0, ..., 20), 1, 10),
        ((0, ..., ..., ..., 40), 2, None),
        ((0, None, 20), 1.9, None),
        ((0, 10, None), 2.01, None),
        ((0, 50_000), 0.5, None),
    ],
    ids=[
        "between",
        "just after",
        "stale",
        "before",
        "gap",
        "outage",
        "lost",
        "just lost",
        "glitch",
    ],
)
def test_a_position_is_given_only_while_the_fix_holds(norths_m, time_s, expected):
    pose = flown(*norths_m).pose_at(time_s)
    assert (pose.place and metres(pose)[0]) == (expected and pytest.approx(expected, abs=0.01))


def test_the_date_line_and_the_yaw_wrap_are_crossed_the_short_way():
    timeline = Timeline()
    for time_s, sign in enumerate((1, -1)):
        timeline.fixes.add(time_s, Pose(-17, sign * 179.9999, height_above_home_m=50 + 10 * time_s))
        timeline.attitudes.add(time_s, Attitude(sign * 170))
        timeline.gimbals.add(time_s, Gimbal(Attitude(20, -45), "heading"))
    pose = timeline.pose_at(0.75)
    assert (pose.lon, pose.height_above_home_m) == pytest.approx((-179.99995, 57.5), abs=1e-7)
    assert pose.gimbal == pytest.approx((-155, -45, 0), abs=1e-6)


def test_speed_and_guesswork_add_to_the_error():
    hovering, flying = flown(0, 0), flown(0, 20)
    assert hovering.pose_at(1, 0.1).drift_m == 0
    assert 1 < flying.pose_at(1, 0.1).drift_m < flying.pose_at(2.4, 0.1).drift_m


@given(st.lists(st.tuples(st.floats(0, 30), st.none() | st.floats(0, 100))), st.floats(-5, 35))
def test_samples_in_any_order_never_give_a_position_far_in_time_from_a_fix(samples, time_s):
    timeline = Timeline()
    for at_s, north_m in samples:
        timeline.fixes.add(at_s, None if north_m is None else pose_at(north_m))
    if timeline.pose_at(time_s, 0.1).place:
        assert any(abs(at_s - time_s) <= 1.5 for at_s, north_m in samples if north_m is not None)


def test_forgetting_keeps_what_still_holds():
    timeline = flown(*range(100))
    timeline.zooms.add(0, 3)
    timeline.forget_before(90)
    assert (len(timeline.fixes.times), timeline.pose_at(95).zoom) == (11, 3)


@pytest.mark.parametrize(
    ("stamps", "arrivals", "expected"),
    [
        ([1, 2, 3, 4], [11, 19, 19, 19], [11, 12, 13, 14]),
        ([500, 501, 3, 4], [10, 11, 30, 31], [10, 11, 30, 31]),
        ([7, 7, 7], [1, 2, 3], [1, 1, 1]),
        ([7, 9, 8, 10], [1, 3, 3.5, 4], [1, 3, 2, 4]),
    ],
    ids=["held up", "reboot", "repeated", "overtaken"],
)
def test_data_keeps_its_true_age(stamps, arrivals, expected):
    clock = RemoteClock()
    assert list(map(clock.local_s, stamps, arrivals)) == pytest.approx(expected, abs=0.1)
