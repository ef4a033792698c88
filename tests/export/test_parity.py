from dataclasses import replace

import numpy as np
import pytest

import reference
from rubblescope import Classifier
from rubblescope_export.probes import draw_candidates
from rubblescope_export.tracing import trace
from rubblescope_trainer.haar import VIEWS
from rubblescope_trainer.model import DamageModel, SvmHead, ViewFeatures, assemble, infer
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.run_folder import RunFolder
from rubblescope_trainer.samples import load_batches
from support.bundles import answers_of


@pytest.mark.parametrize("views", ["all", "auto"])
def test_fp32_equals_pywavelets_torch_and_scikit_learn_run_apart(tiny_run, tiny_bundle, views):
    run = RunFolder(tiny_run(views))
    split, network = run.plan().split, run.model().features.network
    train, val = (np.concatenate(list(load_batches(s, 64, ""))) for s in (split.train, split.val))
    # Mixtures lie between the classes, where a probability is sensitive to any error.
    mixtures = (val // 2 + np.roll(val, 5, axis=0) // 2).astype(np.uint8)
    images = np.concatenate([val, mixtures, np.full_like(val[:1], 90)])
    train_features, features = (
        reference.features(network, batch, run.outcome().views, stretch=views == "all")
        for batch in (train, images)
    )
    labels = [sample.label for sample in split.train]
    expected = reference.fit_head(run.svm(), train_features, labels)(features)

    classifier = Classifier.load(tiny_bundle(views).path, precision="fp32")
    assert (features.shape[1] == 2304) == (views == "all")
    assert expected.max(axis=1).min() < 0.7
    np.testing.assert_allclose(classifier.probabilities(images), expected, atol=1e-3)
    np.testing.assert_allclose(classifier.probabilities(images[:1]), expected[:1], atol=1e-3)


def test_a_band_that_the_svm_ignores_is_not_run(tiny_run):
    run = RunFolder(tiny_run("all"))
    svm, images = run.svm(), draw_candidates(64)[:3]
    svm = replace(svm, selected=svm.selected % 256 + 256 * 3 * (np.arange(len(svm.selected)) % 2))
    recipe, network = run.plan().recipe, run.network()
    model = assemble(network, VIEWS, svm, recipe)
    assert model.features.bands.views == ["raw", "LL2"]
    every_view = DamageModel(ViewFeatures(network, VIEWS, recipe), SvmHead(svm))
    np.testing.assert_allclose(infer(model, images), infer(every_view, images), atol=1e-5)


@pytest.mark.parametrize("views", ["all", "auto"])
def test_the_traced_features_of_every_view_equal_the_reference(tiny_run, views):
    """The SVM may read nothing of a view, and then the test above cannot see it."""
    network = RunFolder(tiny_run("auto")).model().features.network
    extractor = ViewFeatures(network, VIEWS, Recipe(views=views, input_size=64))
    images = np.random.default_rng(0).integers(0, 256, (3, 64, 64, 3), np.uint8)
    images[0] = 90
    traced = answers_of(trace(extractor, 64), images)
    expected = reference.features(network, images, VIEWS, stretch=views == "all")
    np.testing.assert_allclose(traced, expected, rtol=1e-3, atol=1e-3)
