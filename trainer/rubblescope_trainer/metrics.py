"""How well probabilities match the labels."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from rubblescope.results import alert_label


class ClassMetrics(BaseModel):
    """The figures of one class."""

    images: int
    precision: float
    recall: float
    f1: float


class Metrics(BaseModel):
    """Averages cover the classes that have images."""

    images: int
    accuracy: float
    macro_f1: float
    weighted_f1: float
    alert_recall: float | None
    """The share of damage images that alert, as any class."""
    false_alarm_rate: float | None
    """The share of undamaged images that alert."""
    classes: dict[str, ClassMetrics]
    confusion: list[list[int]]
    """A row per true class, a column per predicted class."""

    def headline(self) -> dict[str, float | None]:
        """The figures that are single numbers."""
        return self.model_dump(exclude={"classes", "confusion"})


def measure(
    probabilities: NDArray[np.float32],
    labels: Sequence[str],
    classes: Sequence[str],
    thresholds: Mapping[str, float],
) -> Metrics:
    """Score a row of probabilities per label."""
    truth, predicted = np.array(labels), np.array(classes)[probabilities.argmax(axis=1)]
    precision, recall, f1, counts = precision_recall_fscore_support(
        truth, predicted, labels=classes, zero_division=0
    )
    rows = (dict(zip(classes, row, strict=True)) for row in probabilities.tolist())
    alerts = np.array([alert_label(scores, thresholds) is not None for scores in rows])
    damaged = np.isin(truth, list(thresholds))
    return Metrics(
        images=len(truth),
        accuracy=float(np.mean(truth == predicted)),
        macro_f1=f1[counts > 0].mean(),
        weighted_f1=np.average(f1, weights=counts),
        alert_recall=alerts[damaged].mean() if damaged.any() else None,
        false_alarm_rate=None if damaged.all() else alerts[~damaged].mean(),
        classes={
            name: ClassMetrics(images=counts[i], precision=precision[i], recall=recall[i], f1=f1[i])
            for i, name in enumerate(classes)
        },
        confusion=confusion_matrix(truth, predicted, labels=classes).tolist(),
    )
