"""The paper's classifier: a standardised one-vs-all SVM with a quadratic kernel."""

import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any, BinaryIO

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from scipy.special import log_softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rubblescope_trainer.calibration import fit_softmax

SOLVER_TOLERANCE = 1e-5
# A large box constraint on classes that overlap would take hours. Its loss then rules it out.
MAX_SOLVER_STEPS = 100_000


@dataclass(frozen=True)
class Labelled:
    """Feature vectors, a row per image, with their class numbers."""

    features: NDArray[np.float32]
    labels: NDArray[np.int64]


@dataclass(frozen=True)
class SvmSettings:
    """The kernel is (1 + kernel_gain * x.y / len(x)) ** 2, and `box` is the SVM's C."""

    kernel_gain: float | None
    """None stands for len(x)."""
    box: float


@dataclass(frozen=True)
class QuadraticSvm:
    """The coefficients that take a feature vector to class probabilities."""

    selected: NDArray[np.int64]
    """The columns that it reads."""
    mean: NDArray[np.float64]
    scale: NDArray[np.float64]
    gamma: float
    box: float
    support: NDArray[np.float32]
    """Standardised support vectors of all classes, (vectors, features)."""
    dual: NDArray[np.float64]
    """Their signed weights, (vectors, classes)."""
    intercept: NDArray[np.float64]
    slope: float
    offsets: NDArray[np.float64]
    """Probabilities are softmax(slope * scores + offsets)."""

    def save(self, stream: BinaryIO) -> None:
        """Write the coefficients as `.npz`."""
        np.savez(stream, **asdict(self))

    @classmethod
    def load(cls, stream: BinaryIO) -> "QuadraticSvm":
        """Read what `save` wrote."""
        with np.load(stream, allow_pickle=False) as arrays:
            return cls(**{name: array[()] for name, array in arrays.items()})

    def without_columns_from(self, first: int) -> "QuadraticSvm":
        """The same SVM for feature vectors that end there. The rest count as their mean."""
        kept = self.selected < first
        some = {
            name: getattr(self, name)[..., kept]
            for name in ("selected", "mean", "scale", "support")
        }
        return replace(self, **some)

    def renumbered(self, columns: NDArray[np.int64]) -> "QuadraticSvm":
        """The same SVM for feature vectors that keep only these sorted columns."""
        return replace(self, selected=np.searchsorted(columns, self.selected).astype(np.int64))


def fit_svm(
    train: Labelled, val: Labelled, selected: NDArray[np.int64], settings: SvmSettings
) -> tuple[QuadraticSvm, float]:
    """Fit on `train` and calibrate on `val`. Also gives the class-balanced log loss on `val`."""
    scaler = StandardScaler()
    x = scaler.fit_transform(train.features[:, selected].astype(np.float64))
    x_val = scaler.transform(val.features[:, selected].astype(np.float64))
    gamma = 1.0 if settings.kernel_gain is None else settings.kernel_gain / len(selected)

    def one_versus_all(label: int) -> tuple[Any, NDArray[np.float64]]:
        machine = SVC(C=settings.box, kernel="poly", degree=2, gamma=gamma, coef0=1)
        machine.set_params(tol=SOLVER_TOLERANCE, max_iter=MAX_SOLVER_STEPS)
        machine.fit(x, train.labels == label)
        return machine, machine.decision_function(x_val)

    class_count = int(train.labels.max()) + 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fits = Parallel(-1, prefer="threads")(map(delayed(one_versus_all), range(class_count)))
    dual = np.zeros((len(x), class_count))
    for label, (machine, _) in enumerate(fits):
        dual[machine.support_, label] = machine.dual_coef_[0]
    used = dual.any(axis=1)
    scores = np.column_stack([column for _, column in fits])
    slope, offsets = fit_softmax(scores, val.labels)
    losses = -log_softmax(slope * scores + offsets, axis=1)[np.arange(len(scores)), val.labels]
    svm = QuadraticSvm(
        selected=selected,
        mean=scaler.mean_,
        scale=scaler.scale_,
        gamma=gamma,
        box=settings.box,
        support=x[used].astype(np.float32),
        dual=dual[used],
        intercept=np.array([machine.intercept_[0] for machine, _ in fits]),
        slope=slope,
        offsets=offsets,
    )
    return svm, float(np.average(losses, weights=1 / np.bincount(val.labels)[val.labels]))
