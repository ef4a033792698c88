"""Measuring graphs through the sdk's back end, and holding them to the trained model."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rubblescope.backends import BACKENDS, Probabilities
from rubblescope.images import Pixels
from rubblescope.manifest import Graph, Precision
from rubblescope_export.errors import ExportError
from rubblescope_trainer.metrics import measure
from rubblescope_trainer.model import DamageModel, infer
from rubblescope_trainer.run_folder import Plan
from rubblescope_trainer.samples import infer_all

BACKEND = "onnxruntime"
FP32_TOLERANCE = 1e-3
MIN_AGREEMENT = 0.95
MAX_F1_LOSS = 0.03


class Gate:
    """Compares graphs with the trained torch model on the run's validation images."""

    def __init__(self, model: DamageModel, plan: Plan) -> None:
        self._plan = plan
        self._labels = [sample.label for sample in plan.split.val]
        self._reference = self._score(partial(infer, model), "torch")

    def measure(self, graph: bytes, precision: Precision) -> Graph:
        """The graph's figures and its own thresholds. An FP32 graph that is off is an error."""
        probabilities = self._score(BACKENDS[BACKEND](graph, None).run, precision)
        largest_error = float(np.abs(probabilities - self._reference).max())
        if not largest_error <= (FP32_TOLERANCE if precision == "fp32" else 1):
            raise ExportError(
                f"the {precision} graph differs from the trained model by {largest_error:.2g} in "
                "probability, so no bundle was written"
            )
        labels, classes = self._labels, self._plan.split.classes
        thresholds = self._plan.thresholds(probabilities)
        metrics = measure(probabilities, labels, classes, thresholds)
        f1_loss = measure(self._reference, labels, classes, thresholds).macro_f1 - metrics.macro_f1
        agreement = float(np.mean(probabilities.argmax(axis=1) == self._reference.argmax(axis=1)))
        alarming = probabilities[:, np.isin(classes, list(thresholds))].max(axis=1)
        close = agreement >= MIN_AGREEMENT and f1_loss <= MAX_F1_LOSS
        return Graph(
            precision=precision,
            thresholds=thresholds,
            sure=float(np.quantile(alarming[np.isin(labels, list(thresholds))], 0.9).clip(0, 1)),
            metrics=metrics.headline() | {"agreement": agreement, "largest_error": largest_error},
            measured_by=BACKEND,
            within_budget=close or precision == "fp32",
        )

    def _score(self, run: Callable[[Pixels], Probabilities], name: str) -> Probabilities:
        return infer_all(run, self._plan.split.val, self._plan.recipe.input_size, f"Scoring {name}")
