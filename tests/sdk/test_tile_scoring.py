import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rubblescope import Classifier, ImageError, UsageError
from rubblescope.tiling import Box, Grid
from support.bundles import write_colour_bundle
from support.pictures import GREEN, RED, plain


@pytest.fixture(scope="module")
def by_crops(tmp_path_factory):
    path = write_colour_bundle(tmp_path_factory.mktemp("crops") / "m.rsb", dense=False)
    return Classifier.load(path, "onnxruntime")


@settings(max_examples=30)
@given(st.integers(1, 25), st.integers(1, 25), st.integers(600, 900), st.integers(600, 900))
def test_one_pass_gives_each_tile_what_its_crop_gets(
    colours, by_crops, columns, rows, width, height
):
    frame = plain((120, 120, 120), width, height)
    frame[..., 0] = np.linspace(80, 160, width)
    frame[..., 2] = np.linspace(80, 160, height)[:, None]
    dense, crops = (each.scan(frame, columns, rows) for each in (colours, by_crops))
    assert [tile.box for tile in dense] == [tile.box for tile in crops]
    assert (len(dense), dense[0].box[:2], dense[-1].box[2:]) == (
        columns * rows,
        (0, 0),
        (width, height),
    )
    for one, other in zip(dense, crops, strict=True):
        assert one.scores == pytest.approx(other.scores, abs=0.03)


@pytest.mark.parametrize("backend", ["onnxruntime", "openvino"])
def test_the_focus_is_the_larger_of_two_hot_patches(colour_bundle, backend):
    frame = plain((0, 140, 100), 960, 320)
    frame[40:240, 640:840] = frame[280:, 920:] = RED
    *quiet, tile = Classifier.load(colour_bundle, backend).scan(frame, 5, 1)
    assert (tile.box, tile.alert_label, tile.heat.shape) == ((640, 0, 960, 320), "fire", (8, 8))
    assert tile.focus == (640, 40, 840, 240)
    assert [each.focus for each in quiet[:3]] == [None] * 3


def test_passes_begin_with_the_most_urgent_and_cover_no_more_than_they_must(colours):
    slots = Grid(Box(0, 0, 2100, 400), 20, 3).slots()
    passes = colours.tile_scorer.score(plain(GREEN, 2100, 400), slots, [39, 0, 21])
    assert [sorted(each) for each in passes] == [[39], [0, 1, 20, 21]]


def test_a_skipped_tile_is_named_and_has_no_score(colours, by_crops):
    frame, slots = plain(RED, 300, 100), Grid(Box(0, 0, 300, 100), 5, 1).slots()
    frame[:, :100] = 0
    for classifier in (colours, by_crops):
        passes = classifier.tile_scorer.score(frame, slots, range(5), lambda tile: not tile.any())
        assert [tile is None for each in passes for tile in each.values()] == [True] + [False] * 4


def test_a_grid_that_cannot_be_laid_is_refused(colours):
    with pytest.raises(UsageError, match="1 to 64"):
        colours.scan(plain(RED), 0, 3)
    with pytest.raises(ImageError, match="too few"):
        colours.scan(plain(RED, 8, 8))
    assert len(colours.scan(plain(RED, 9, 7))) == 48
