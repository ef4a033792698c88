import json

import numpy as np
import pytest
from PIL import ExifTags, Image

from rubblescope import Classifier, ImageError, UsageError, read_image
from support.pictures import BLUE, GREEN, RED, plain


@pytest.mark.parametrize(
    ("colour", "label", "alert_label"),
    [
        (RED, "fire", "fire"),
        (GREEN, "normal", None),
        (BLUE, "flood", "flood"),
        ((0, 205, 200), "normal", "fire"),  # second, yet over its threshold of 0.3
        ((205, 200, 0), "flood", None),  # first, yet under its threshold of 0.6
    ],
)
def test_the_label_is_the_likeliest_and_the_alert_follows_thresholds(
    colours, colour, label, alert_label
):
    result = colours.classify(plain(colour, 1920, 1080))
    assert (result.label, result.alert_label, result.alert) == (
        label,
        alert_label,
        bool(alert_label),
    )
    assert result.confidence == max(result.scores.values())
    assert sum(result.scores.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    "frame",
    [
        plain(RED, 1, 1),
        plain(RED, 5000, 2),
        plain(BLUE, 32, 32)[..., ::-1],
        plain(RED, 400, 400)[::-3, 5::2],
        np.full((9, 9, 4), (*RED, 255), np.uint8),
    ],
    ids=["dot", "strip", "reversed", "strided", "bgra"],
)
def test_any_size_and_memory_layout_is_taken(colours, frame):
    assert colours.classify(frame).label == "fire"


def test_a_grey_frame_is_taken(colours):
    assert colours.classify(np.zeros((9, 9), np.uint8)).confidence == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "frame", [None, "a.jpg", np.zeros((4, 4, 3)), plain(RED)[:0], np.zeros((3, 9, 9), np.uint8)]
)
def test_what_is_no_frame_is_refused(colours, frame):
    with pytest.raises(ImageError, match="frame"):
        colours.classify(frame)


def test_tiles_find_what_the_whole_frame_hides(colours):
    frame = plain(GREEN, 400, 300)
    frame[100:200, 300:] = RED
    result = json.loads(json.dumps(colours.classify(frame, tiles=True).to_dict()))
    assert not result["alert"]
    assert [tile["box"] for tile in result["tiles"] if tile["alert"]] == [[300, 100, 400, 200]]


@pytest.mark.parametrize("size", [(4000, 3000), (2001, 1499), (90, 60)])
def test_a_jpeg_that_is_decoded_small_gives_the_same_tiles(colours, tmp_path, size):
    frame = plain(GREEN, *size)
    frame[: size[1] // 3, : size[0] // 2] = RED
    tags = Image.Exif()
    tags[ExifTags.Base.Orientation] = 6
    Image.fromarray(frame[..., ::-1]).save(tmp_path / "a.JPG", exif=tags, quality=95, subsampling=0)
    small = colours.classify_file(tmp_path / "a.JPG", tiles=True)
    whole = colours.classify(read_image(tmp_path / "a.JPG"), tiles=True)
    assert [(t.box, t.alert) for t in small.tiles] == [(t.box, t.alert) for t in whole.tiles]
    assert sum(tile.alert for tile in small.tiles) == 2
    assert small.scores == pytest.approx(whole.scores, abs=0.01)


def test_sensitivity_moves_every_threshold_by_its_odds(colour_bundle):
    eager, calm = (Classifier.load(colour_bundle, sensitivity=step) for step in (1, -2))
    assert eager.thresholds == pytest.approx({"flood": 3 / 7, "fire": 3 / 17})
    assert eager.classify(plain((205, 200, 0))).alert
    assert not calm.classify(plain((0, 205, 200))).alert
    with pytest.raises(UsageError, match="sensitivity"):
        Classifier.load(colour_bundle, sensitivity=float("nan"))
