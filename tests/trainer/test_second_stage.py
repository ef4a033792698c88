import io
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import softmax

import reference
from rubblescope.tiling import Box
from rubblescope_trainer.calibration import choose_thresholds, fit_softmax
from rubblescope_trainer.haar import VIEWS
from rubblescope_trainer.inca import select_features
from rubblescope_trainer.model import SvmHead
from rubblescope_trainer.nca import nca_weights
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.samples import Sample
from rubblescope_trainer.second_stage import choose_views, fit_second_stage
from rubblescope_trainer.svm import Labelled, QuadraticSvm, SvmSettings, fit_svm
from rubblescope_trainer.svm_tuning import search_settings

IMAGE, TILE = (Sample(Path("a.jpg"), "ok", "0", box) for box in (None, Box(0, 0, 9, 9)))


def clusters(seed, width, telling, count=240, class_count=3, gap=2.0):
    """Noise, in which only the `telling` columns depend on the class."""
    labels = np.arange(count) % class_count
    features = np.random.default_rng(seed).normal(size=(count, width))
    for turn, column in enumerate(telling):
        features[:, column] += gap * (labels == turn % class_count)
    return Labelled((features * np.linspace(1, 50, width)).astype(np.float32), labels)


def test_nca_gives_its_weight_to_the_features_that_tell():
    data = clusters(0, 200, [3, 50, 77, 120, 150, 199])
    weights = nca_weights(data.features, data.labels, 0)
    assert sorted(np.argsort(-weights)[:6]) == [3, 50, 77, 120, 150, 199]


def test_inca_stops_before_the_noise():
    train, val = (clusters(seed, 200, range(24), gap=1.0) for seed in (0, 1))
    selected, losses = select_features(train, val, np.arange(200), SvmSettings(1, 1))
    assert 16 <= len(selected) <= 64
    assert (min(losses), max(losses)) == (16, 200)


@pytest.mark.parametrize(
    ("width", "class_count", "folded"), [(8, 3, True), (150, 3, False), (8, 2, True)]
)
def test_both_forms_of_the_head_equal_scikit_learn(width, class_count, folded):
    train, val = (clusters(seed, 160, range(6), class_count=class_count) for seed in (0, 1))
    svm, _ = fit_svm(train, val, np.arange(width)[::-1].copy(), SvmSettings(1, 1))
    svm.save(stream := io.BytesIO())
    stream.seek(0)
    head = SvmHead(QuadraticSvm.load(stream))
    expected = reference.fit_head(svm, train.features, train.labels)(val.features)
    assert head.folded == folded
    np.testing.assert_allclose(head(torch.from_numpy(val.features)), expected, atol=1e-3)


def test_auto_keeps_the_band_that_knows_something():
    telling = [0, 3, *(VIEWS.index("LH2") * 256 + column for column in range(3))]
    train, val = (clusters(seed, 2304, telling, gap=3) for seed in (0, 1))
    stage = fit_second_stage(train, val, VIEWS, Recipe(max_features=16))
    assert list(stage.views) == ["raw", "LH2"]
    assert sum(stage.views.values()) == len(stage.svm.selected) == 16
    assert 256 + 1 in stage.svm.selected


def test_the_search_beats_the_settings_that_it_starts_from():
    points = np.random.default_rng(0).normal(size=(2, 300, 8)).astype(np.float32)
    train, val = (Labelled(x, (x[:, 0] * x[:, 1] > 0).astype(int)) for x in points)
    start, found = (search_settings(train, val, np.arange(8), trials, 0) for trials in (4, 10))
    losses = [fit_svm(train, val, np.arange(8), settings)[1] for settings in (start, found)]
    assert losses[1] < losses[0]


def test_the_paper_recipe_takes_the_papers_svm_and_compares_its_six_classifiers():
    train, val = (clusters(seed, 2304, range(9), gap=4) for seed in (0, 1))
    stage = fit_second_stage(train, val, VIEWS, Recipe.named("paper", max_features=16))
    assert (stage.svm.gamma, round(stage.svm.box, 2)) == (1, 983.46)
    assert len(stage.classifiers) == 6
    assert min(rival.accuracy for rival in stage.classifiers.values()) > 0.8


def test_a_band_that_gains_little_must_be_cheap():
    assert choose_views(VIEWS, lambda views: 1 - 0.02 * ("LL1" in views)) == ["raw", "LH4"]
    assert choose_views(VIEWS, lambda views: 1 - 0.5 * ("LL1" in views)) == ["raw", "LL1"]


def test_calibration_recovers_the_true_probabilities():
    random = np.random.default_rng(0)
    scores = random.normal(size=(6000, 3))
    truth = softmax(2.5 * scores + [1, 0, -1], axis=1)
    slope, offsets = fit_softmax(scores, random.multinomial(1, truth).argmax(axis=1))
    assert np.abs(softmax(slope * scores + offsets, axis=1) - truth).max() < 0.05


@pytest.mark.parametrize(("largest", "expected"), [(0.2, 0.5), (0.8, 0.785), (1.0, 0.95)])
def test_the_threshold_lets_two_undamaged_images_in_a_hundred_alert(largest, expected):
    fire = np.linspace(0, largest, 100)
    thresholds = choose_thresholds(
        np.c_[fire, 1 - fire], [IMAGE] * 100, ["fire", "ok"], ["fire"], 0
    )
    assert thresholds == {"fire": expected}


def test_damage_that_is_split_between_two_classes_can_alert():
    classes = ["collapse", "fire", "ok"]
    thresholds = choose_thresholds(np.array([(0.0, 0.0, 1.0)]), [IMAGE], classes, classes[:2], 0)
    assert thresholds == {"collapse": 0.333, "fire": 0.333}


def test_easy_images_do_not_dilute_the_rate_on_flight_tiles():
    fire = np.r_[np.zeros(10_000), np.linspace(0, 0.9, 101)]
    samples = [IMAGE] * 10_000 + [TILE] * 101
    thresholds = choose_thresholds(np.c_[fire, 1 - fire], samples, ["fire", "ok"], ["fire"], 0.01)
    assert thresholds == {"fire": 0.892}
