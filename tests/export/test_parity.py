import numpy as np
import pytest

from rubblescope import Classifier
from rubblescope_trainer.run_folder import RunFolder
from rubblescope_trainer.samples import load_batches
from support import reference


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
    expected = reference.probabilities(run.svm(), train_features, labels, features)

    classifier = Classifier.load(tiny_bundle(views).path, precision="fp32")
    assert (features.shape[1] == 2304) == (views == "all")
    assert expected.max(axis=1).min() < 0.7
    np.testing.assert_allclose(classifier.probabilities(images), expected, atol=1e-3)
    np.testing.assert_allclose(classifier.probabilities(images[:1]), expected[:1], atol=1e-3)
