"""Flights over a lawn with coloured squares, through the whole pipeline."""

from dataclasses import replace
from datetime import datetime, timezone

import cv2
import numpy as np
import pytest

from rubblescope import Classifier, Journal, JournalError
from rubblescope.runner import Runner
from rubblescope.tiling import Box
from rubblescope_edge import Attitude, Frame, Pipeline, Pose, Settings
from rubblescope_edge.scanning import Look
from rubblescope_edge.sightings import sight
from rubblescope_edge.sites import SiteTracker
from rubblescope_edge.state import journal_path
from support.flights import FIRE, FLOOD, ORIGIN, metres, photo_over, pose_at, video_over, view_of
from support.pictures import GREEN, speckled

LANE = np.arange(-60, 140, 2.0)
TWO_FIRES = [(FIRE, 0, 11), (FIRE, 60, 4)]


def fly(classifier, *passes, **options):
    alerts = []
    with Pipeline(classifier, on_alert=alerts.append, **options) as pipeline:
        for frames in passes:
            pipeline.run(frames)
    return alerts


def last_places(alerts):
    return [metres(alert) for alert in {alert.site: alert for alert in alerts}.values()]


def test_sites_60_m_apart_are_each_reported_once_over_two_passes(colours):
    alerts = fly(colours, video_over(TWO_FIRES, LANE), video_over(TWO_FIRES, LANE[::-1], 30))
    assert [alert.event for alert in alerts].count("new") == 2
    assert len(alerts) <= 4
    assert last_places(alerts) == [pytest.approx(fire[1:], abs=10) for fire in TWO_FIRES]
    assert all(alert.located_by == "takeoff" and 15 < alert.uncertainty_m < 30 for alert in alerts)


@pytest.mark.parametrize(("step_m", "interval_s"), [(6, 0.2), (10, 1)], ids=["fast", "time lapse"])
def test_few_frames_of_a_place_still_confirm_it(colours, step_m, interval_s):
    norths_m = enumerate(range(-60, 140, step_m))
    frames = (photo_over(TWO_FIRES, m, video_time_s=i * interval_s) for i, m in norths_m)
    assert len(last_places(fly(colours, frames))) == 2


def test_hovering_says_nothing_new(colours):
    assert len(fly(colours, video_over([(FIRE, 0, 0)], [0] * 100))) == 1


def test_a_photo_is_enough_and_overlapping_photos_are_one_site(colours):
    [alert] = fly(colours, [photo_over([(FIRE, 5, 20)], north_m) for north_m in (0, 10, -5)])
    assert metres(alert) == pytest.approx((5, 20), abs=5)


def test_blips_in_a_video_never_add_up(colours):
    frames = [photo_over([(FIRE, 0, 0)] * (i % 6 == 0), video_time_s=i / 5) for i in range(60)]
    assert fly(colours, frames) == []


def test_another_class_at_a_site_is_news_once(colours):
    alerts = fly(colours, [photo_over([(colour, 0, 0)]) for colour in (FLOOD, FIRE, FLOOD, FIRE)])
    assert [(alert.event, alert.label) for alert in alerts] == [
        ("new", "flood"),
        ("update", "fire"),
    ]


def test_a_later_sortie_sends_one_update_with_a_new_picture_and_another_incident_starts_afresh(
    colours,
):
    def sortie(incident, east_m):
        alerts = fly(
            colours, video_over(TWO_FIRES[:1], LANE[:60], east_m), incident=incident, vehicle="v"
        )
        with Journal(journal_path(None, "v")) as journal:
            return alerts, journal.picture(alerts[0].site)

    (first, picture), (later, new_picture), (other, _) = (
        sortie("a", 0),
        sortie("a", 22),
        sortie("b", 0),
    )
    assert [(alert.event, alert.site) for alert in later] == [("update", first[0].site)]
    assert (other[0].event, other[0].site != first[0].site) == ("new", True)
    assert picture != new_picture
    for jpeg in (picture, new_picture):
        shown = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR)
        assert shown[len(shown) // 2, shown.shape[1] // 2].argmax() == 2


def test_damage_that_only_the_whole_frame_shows_is_one_wide_site(colours):
    frames = [
        photo_over([], video_time_s=i / 5, pose=pose_at(i, height_above_home_m=10))
        for i in range(20)
    ]
    [alert] = fly(colours, [replace(frame, pixels=speckled(FLOOD, 960, 540)) for frame in frames])
    assert (alert.label, alert.located_by) == ("flood", "takeoff")


def by_letters(letters, fps, pose_of=lambda index: None):
    colours = {"a": FIRE, "b": FLOOD, ".": GREEN}
    for index, letter in enumerate(letters):
        time_s = index / fps if fps else None
        yield Frame(speckled(colours[letter]), pose_of(index), name=str(index), video_time_s=time_s)


@pytest.mark.parametrize(
    ("letters", "fps", "expected"),
    [
        ("aa.b", None, [0, 1, 3]),
        ("aaaaaaaa", 10, [2]),
        ("aa..........a", 10, []),
        ("aaa..aaa", 10, [2]),
        ("aaa..........aaa", 10, [2, 15]),
        ("aaabbb", 10, [2, 5]),
        ("aaaa.aaa", 1, [2, 7]),
        ("aaaaaaaa", 30, [6]),
    ],
    ids=["stills", "streak", "blips", "flicker", "two", "classes", "time lapse", "30 a second"],
)
def test_without_a_fix_only_consecutive_frames_of_one_class_merge(colours, letters, fps, expected):
    assert [int(alert.source) for alert in fly(colours, by_letters(letters, fps))] == expected


@pytest.mark.parametrize(
    ("letters", "fps", "step_m", "new_sites"),
    [
        ("aaa", None, 5, 1),
        ("aaa", None, 100, 3),
        ("ab", None, 0, 2),
        ("a" * 50, 5, 2, 1),
        ("a" * 8 + "." * 50 + "a" * 8, 5, 2, 2),
    ],
)
def test_at_the_vehicle_one_class_merges_by_place(colours, letters, fps, step_m, new_sites):
    alerts = fly(colours, by_letters(letters, fps, lambda i: Pose(*ORIGIN.moved(i * step_m, 0))))
    assert [(alert.event, alert.located_by) for alert in alerts] == [("new", "vehicle")] * new_sites


def test_a_landed_vehicle_is_silent_and_a_bench_test_silences_no_real_alert(colours):
    landed = photo_over([(FIRE, 0, 0)], pose=pose_at(landed=True))
    flying = replace(landed, pose=pose_at(landed=False))
    assert fly(colours, [landed]) == []
    alerts = fly(colours, [landed, flying], settings=Settings(bench=True))
    assert [(alert.event, alert.test) for alert in alerts] == [("new", True), ("new", False)]


@pytest.mark.parametrize(
    "changes", [{}, {"lens": None}, {"pose": None}], ids=["ground", "vehicle", "no fix"]
)
def test_two_classes_side_by_side_are_two_sites(colours, changes):
    alerts = fly(colours, [photo_over([(FIRE, 0, -16), (FLOOD, 0, 16)], **changes)])
    assert sorted((alert.event, alert.label) for alert in alerts) == [
        ("new", "fire"),
        ("new", "flood"),
    ]


WHOLE_FIRE = Look(Box(0, 0, 960, 540), True, "fire", 0.99, 0.98, None)


def test_the_whole_frame_vouches_for_no_tile_of_another_class():
    doubtful = Look(Box(0, 0, 300, 300), False, "flood", 0.61, 0.02, None)
    sightings = sight([WHOLE_FIRE, doubtful], view_of(pose_at()))
    assert [(s.label, s.whole_strength) for s in sightings] == [("fire", 0.98), ("flood", None)]


def test_doubtful_tiles_confirm_nothing_in_a_whole_pass_and_sure_ones_do():
    def confirms(strength):
        whole = replace(WHOLE_FIRE, label=None, has_tiles=True)
        looks = [whole, Look(Box(0, 0, 300, 300), False, "fire", 0.9, strength, None)]
        tracker, sightings = SiteTracker(30), sight(looks, view_of(pose_at()))
        sites = [tracker.update(sightings, looks, frame / 5, False) for frame in range(30)]
        return any(site.is_confirmed for site, _ in sites[-1])

    assert (confirms(0.6), confirms(0.9)) == (False, True)


def test_a_model_that_is_never_certain_confirms_at_its_own_best(colour_bundle, monkeypatch):
    modest, run = Classifier.load(colour_bundle), Runner.run
    scorer = modest.tile_scorer
    monkeypatch.setattr(Runner, "run", lambda *call: [0.8 * output for output in run(*call)])
    assert fly(modest, video_over(TWO_FIRES, LANE)) == []
    modest.sure = scorer.sure = 0.8
    assert len(last_places(fly(modest, video_over(TWO_FIRES, LANE)))) == 2


def test_slanting_whole_frames_do_not_swallow_distant_sites():
    tracker, sites = SiteTracker(30), set()
    for north_m in (0, 100):
        sightings = sight([WHOLE_FIRE], view_of(pose_at(north_m, gimbal=Attitude(0, -35))))
        sites |= {site for site, _ in tracker.update(sightings, [WHOLE_FIRE], None, False)}
    assert len(sites) == 2


def test_a_board_that_scores_one_tile_a_frame_still_confirms_what_it_sees(colours):
    frames = (replace(frame, captured_s=0) for frame in video_over(TWO_FIRES, LANE))
    alerts = fly(colours, frames, settings=Settings(scan={"budget_ms": 0}, keyframes_mb=0))
    assert [alert.event for alert in alerts].count("new") == 2


def test_a_failed_write_does_not_silence_the_site(colours, monkeypatch):
    def fail(*_):
        raise JournalError("the disk is full")

    with Pipeline(colours) as pipeline:
        with monkeypatch.context() as patch:
            patch.setattr(Journal, "append", fail)
            with pytest.raises(JournalError):
                pipeline.process(photo_over(TWO_FIRES))
        assert [alert.event for alert in pipeline.process(photo_over(TWO_FIRES))] == ["new"]


def test_a_take_off_starts_a_sortie_and_old_footage_is_an_incident_of_its_own_day(colours):
    flying, landed = photo_over(TWO_FIRES), photo_over([], pose=pose_at(landed=True))
    [old] = fly(colours, [replace(flying, time=datetime(2026, 3, 1, tzinfo=timezone.utc))])
    first, second = fly(colours, [flying, flying, landed, flying])
    assert (old.incident, first.event, second.event) == ("2026-03-01", "new", "update")
    assert first.sortie != second.sortie
