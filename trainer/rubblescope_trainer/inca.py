"""Iterative NCA: try ever more of the best-ranked features, and keep the count that does best."""

import numpy as np
from numpy.typing import NDArray

from rubblescope_trainer.progress import track
from rubblescope_trainer.svm import Labelled, SvmSettings, fit_svm

MIN_FEATURES = 16
STEP = 8


def select_features(
    train: Labelled, val: Labelled, ranking: NDArray[np.int64], settings: SvmSettings
) -> tuple[NDArray[np.int64], dict[int, float]]:
    """The best-scoring head of `ranking`, and the validation loss at each count tried."""
    counts = [*range(MIN_FEATURES, len(ranking), STEP), len(ranking)]
    losses = {
        count: fit_svm(train, val, ranking[:count], settings)[1]
        for count in track(counts, "INCA", len(counts))
    }
    return ranking[: min(losses, key=losses.__getitem__)], losses
