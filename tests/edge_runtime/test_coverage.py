from dataclasses import replace

import pytest

from rubblescope import Journal
from rubblescope.coverage import CELLS_PER_DEGREE
from rubblescope.geodesy import Place
from rubblescope_edge import Pipeline, Settings
from support.flights import ORIGIN, photo_over, pose_at

FINE_ENOUGH = Settings(scan={"max_pixel_m": 1})  # for a model that sees 32 px of each tile


def imaged(classifier, frame, settings=FINE_ENOUGH):
    with Pipeline(classifier, settings=settings, incident="i") as pipeline:
        pipeline.process(frame)
    with Journal(pipeline.journal.path) as journal:
        cells = journal.coverage("i")
    assert pipeline.summary.imaged_m2 == pytest.approx(sum(cell.area_m2 for cell in cells))
    middles = (Place(*((part + 0.5) / CELLS_PER_DEGREE for part in cell)) for cell in cells)
    return [ORIGIN.offset_to(middle) for middle in middles], pipeline.summary


def test_a_photo_covers_its_footprint(colours):
    cells, summary = imaged(colours, photo_over([]))
    assert all(abs(north_m) <= 27 and abs(east_m) <= 48 for north_m, east_m in cells)
    assert summary.imaged_m2 == pytest.approx(54 * 96, rel=0.25)


def test_tiles_that_were_not_scored_do_not_count(colours):
    frame = photo_over([])
    frame.pixels[:, :600] = 0
    cells, _ = imaged(colours, frame)
    assert min(east_m for _, east_m in cells) > -18


@pytest.mark.parametrize(
    "pose", [pose_at(gimbal=None), pose_at(landed=True), pose_at(height_above_home_m=900), None]
)
def test_nothing_counts_without_a_pose_in_flight_and_a_fine_enough_view(colours, pose):
    assert imaged(colours, photo_over([], pose=pose))[0] == []


def test_a_frame_that_shows_nothing_is_counted_and_covers_nothing(colours):
    frame = photo_over([])
    cells, summary = imaged(colours, replace(frame, pixels=frame.pixels // 20))
    assert (cells, summary.black) == ([], 1)


def test_cells_wrap_at_the_date_line(colours):
    with Pipeline(colours, settings=FINE_ENOUGH, incident="i") as pipeline:
        pipeline.process(photo_over([], pose=replace(pose_at(), lon=180)))
    with Journal(pipeline.journal.path) as journal:
        assert {cell.column // 10**5 for cell in journal.coverage("i")} == {17, -18}
