"""Bayesian search for the SVM's kernel scale and box constraint."""

import math

import numpy as np
from bayes_opt import BayesianOptimization
from bayes_opt.acquisition import ExpectedImprovement
from numpy.typing import NDArray

from rubblescope_trainer.svm import Labelled, SvmSettings, fit_svm

# The paper's own search ended here. Its kernel scale of 1 does not shrink with the feature count.
PAPER_SETTINGS = SvmSettings(kernel_gain=None, box=983.4589707080628)

_LOG_RANGES = {"gain": (-1.5, 1.0), "box": (-2.0, 2.0)}
_FIRST_TRIALS = ((-0.6, -0.5), (0.0, -1.5), (0.0, 0.5), (0.6, -0.5))


def search_settings(
    train: Labelled, val: Labelled, selected: NDArray[np.int64], trials: int, seed: int
) -> SvmSettings:
    """The best of `trials` settings. A Gaussian process of the validation loss picks each next."""

    def merit(gain: float, box: float) -> float:
        return -math.log(fit_svm(train, val, selected, SvmSettings(10**gain, 10**box))[1])

    search = BayesianOptimization(
        merit, _LOG_RANGES, ExpectedImprovement(xi=0.005), random_state=seed, verbose=0
    )
    search.set_gp_params(n_restarts_optimizer=0)
    for gain, box in _FIRST_TRIALS:
        search.probe({"gain": gain, "box": box})
    search.maximize(init_points=0, n_iter=trials - len(_FIRST_TRIALS))
    best = search.max["params"]
    return SvmSettings(10 ** float(best["gain"]), 10 ** float(best["box"]))
