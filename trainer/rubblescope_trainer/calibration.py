"""From the SVM's scores to probabilities, and from probabilities to alert thresholds."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from rubblescope_trainer.samples import Sample

FALSE_ALARM_RATE = 0.02
# Beyond this, a few mislabelled validation images would silence the model.
MAX_THRESHOLD = 0.95


def fit_softmax(
    scores: NDArray[np.float64], labels: NDArray[np.int64]
) -> tuple[float, NDArray[np.float64]]:
    """The slope and per-class offsets that make softmax(slope * scores + offsets) calibrated.

    This is Platt scaling for several classes. As there, the targets are softened by the size of
    their class, so that a few well-separated images do not lead to certainty.
    """
    count, class_count = scores.shape
    doubt = 1 / (np.bincount(labels, minlength=class_count)[labels, None] + 2)
    truth = np.eye(class_count)[labels]
    targets = truth * (1 - doubt) + (1 - truth) * doubt / (class_count - 1)

    def loss(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        slope, offsets = parameters[0], parameters[1:]
        logs = log_softmax(slope * scores + offsets, axis=1)
        error = np.exp(logs) - targets
        gradient = np.append((error * scores).sum(), error.sum(0) + offsets)
        return (offsets @ offsets / 2 - (targets * logs).sum()) / count, gradient / count

    start = np.append(1.0, np.zeros(class_count))
    bounds = [(0.1, None)] + [(None, None)] * class_count
    best = minimize(loss, start, jac=True, bounds=bounds, method="L-BFGS-B").x
    return float(best[0]), best[1:]


def choose_thresholds(
    probabilities: NDArray[np.float32],
    samples: Sequence[Sample],
    classes: Sequence[str],
    alert_classes: Sequence[str],
    tile_false_alarm_rate: float,
) -> dict[str, float]:
    """The lowest threshold within bounds at which at most 2% of all undamaged images alert.

    Tiles of flight photos also have a rate of their own: a flight scores thousands of them, and
    easy images of forest and sea must not dilute it.
    """
    undamaged = ~np.isin([sample.label for sample in samples], alert_classes)
    is_tile = np.array([sample.box is not None for sample in samples])
    alarming = probabilities[:, np.isin(classes, alert_classes)].max(axis=1)
    # A burning ruin splits its probability between two classes, and must still alert.
    threshold = 1 / 2 if len(alert_classes) == 1 else 1 / 3
    for kind, rate in ((undamaged, FALSE_ALARM_RATE), (undamaged & is_tile, tile_false_alarm_rate)):
        if len(scores := np.sort(alarming[kind])):
            threshold = max(threshold, float(scores[-1 - int(len(scores) * rate)]) + 1e-3)
    return dict.fromkeys(alert_classes, round(min(threshold, MAX_THRESHOLD), 3))
