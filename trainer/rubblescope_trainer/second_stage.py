"""From the network's features of each view to a calibrated SVM on the features that matter."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from rubblescope_trainer.haar import RAW, level_of
from rubblescope_trainer.inca import select_features
from rubblescope_trainer.model import SvmHead
from rubblescope_trainer.nca import nca_weights
from rubblescope_trainer.networks import FEATURE_COUNT
from rubblescope_trainer.outcome import Rival
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.rivals import compare_classifiers, rate
from rubblescope_trainer.svm import Labelled, QuadraticSvm, SvmSettings, fit_svm
from rubblescope_trainer.svm_tuning import PAPER_SETTINGS, search_settings

ROUGH_TRIALS, FINAL_TRIALS = 6, 12
# Of the raw view's median spread. Standardising a quieter feature would magnify INT8's rounding.
QUIETEST_SHARE = 0.3
# Besides its pixels, one more pass through the network costs about this share of the raw view's.
VIEW_OVERHEAD = 0.15
# A view that adds 10% to the time must take 5% off the validation loss.
TIME_PRICE = 0.5


@dataclass(frozen=True)
class SecondStage:
    """`svm` reads the features of `views`, joined in that order."""

    views: dict[str, int]
    """The number of features that it takes from each."""
    svm: QuadraticSvm
    inca_losses: dict[int, float]
    classifiers: dict[str, Rival]


def fit_second_stage(
    train: Labelled, val: Labelled, views: Sequence[str], recipe: Recipe
) -> SecondStage:
    """Rank by NCA, tune the SVM, choose views and features, and fit. `val` makes each choice."""
    ranking = np.argsort(-nca_weights(train.features, train.labels, recipe.seed), kind="stable")
    view_of = np.repeat(views, FEATURE_COUNT)
    ranking = ranking[_lively(train.features, view_of == RAW)[ranking]]

    def best_features(kept: Sequence[str]) -> NDArray[np.int64]:
        ranked = ranking[np.isin(view_of[ranking], kept)]
        if recipe.views == "auto":  # each view's best goes first, so that none runs for nothing
            _, firsts = np.unique(view_of[ranked], return_index=True)
            ranked = np.concatenate([ranked[np.sort(firsts)], np.delete(ranked, firsts)])
        return ranked[: recipe.max_features]

    def tuned(selected: NDArray[np.int64], trials: int) -> SvmSettings:
        if recipe.method == "attpool-paper":
            return PAPER_SETTINGS
        return search_settings(train, val, selected, trials, recipe.seed)

    kept = list(views)
    settings = tuned(best_features(kept), ROUGH_TRIALS)
    if recipe.views == "auto":
        kept = choose_views(
            [view for view in views if view in view_of[ranking]],
            lambda some: fit_svm(train, val, best_features(some), settings)[1],
        )
    selected, inca_losses = select_features(train, val, best_features(kept), settings)
    svm, _ = fit_svm(train, val, selected, tuned(selected, FINAL_TRIALS))
    guesses = SvmHead(svm)(torch.from_numpy(val.features)).argmax(1).numpy()
    rivals = compare_classifiers(train, val, svm, recipe.seed)
    return SecondStage(
        views={view: int(np.sum(view_of[selected] == view)) for view in kept},
        svm=svm.renumbered(np.flatnonzero(np.isin(view_of, kept))),
        inca_losses=inca_losses,
        classifiers={"Quadratic SVM": rate(guesses, val.labels)} | rivals,
    )


def choose_views(views: Sequence[str], loss_of: Callable[[list[str]], float]) -> list[str]:
    """The raw view and the band that pays best, then each further band that pays for its time."""

    def priced_loss(some: list[str]) -> float:
        time = sum(0.25 ** level_of(view) + VIEW_OVERHEAD for view in some if view != RAW)
        return loss_of(some) * (1 + TIME_PRICE * time)

    kept, best = [RAW], float("inf")
    while trials := [
        [v for v in views if v in kept or v == new] for new in views if new not in kept
    ]:
        loss, trial = min((priced_loss(trial), trial) for trial in trials)
        if loss >= best:
            break
        kept, best = trial, loss
    return kept


def _lively(features: NDArray[np.float32], is_raw: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Which features vary enough to be used. The liveliest of the bands' always does."""
    spread = features.std(axis=0)
    lively: NDArray[np.bool_] = spread >= QUIETEST_SHARE * np.median(spread[is_raw])
    lively[np.argmax(np.where(is_raw, -1, spread))] |= not is_raw.all()
    return lively
