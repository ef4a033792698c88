"""Frames in, class probabilities and an alert decision out."""

import os

import numpy as np

from rubblescope.backends import BACKENDS, Probabilities
from rubblescope.bundle import PROBE_INPUTS, Bundle, probe_outputs
from rubblescope.errors import BackendError, BundleError, UsageError
from rubblescope.images import Pixels, as_bgr
from rubblescope.manifest import Precision
from rubblescope.resize import resize
from rubblescope.results import Classification, Tile, alert_label
from rubblescope.tiling import tile_grid

MAX_THREADS = 256
MAX_SENSITIVITY = 5
# INT8 kernels round differently from one processor to the next. A broken one is off by far more.
PROBE_TOLERANCE = 0.2


class Classifier:
    """One graph of a bundle, running on one back end. Make one with `Classifier.load`."""

    def __init__(
        self, bundle: Bundle, graph: str, backend: str, threads: int | None, sensitivity: float = 0
    ) -> None:
        self.bundle = bundle
        self.backend = backend
        self.classes = bundle.manifest.classes
        self.precision = bundle.manifest.graphs[graph].precision
        calibrated = bundle.manifest.graphs[graph].thresholds
        self.thresholds = {name: _moved(value, sensitivity) for name, value in calibrated.items()}
        self.sure = bundle.manifest.graphs[graph].sure
        self._backend = BACKENDS[backend](bundle.read(graph), threads)
        self._prove(graph)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str] | None = None,
        backend: str = "auto",
        threads: int | None = None,
        precision: Precision | None = None,
        sensitivity: float = 0,
    ) -> "Classifier":
        """Load a bundle, by default the starter, and check the back end on its probe inputs.

        Without `precision`, the fastest graph within its accuracy budget runs. Without `threads`,
        the back end takes every core. Each step up in `sensitivity` halves the odds that an alert
        needs.
        """
        if backend == "auto":
            backend = next(iter(BACKENDS))
        if backend not in BACKENDS:
            raise UsageError(f"unknown back end {backend!r}; choose auto or {', '.join(BACKENDS)}")
        if threads is not None and not 1 <= threads <= MAX_THREADS:
            raise UsageError(f"threads must be from 1 to {MAX_THREADS}, not {threads}")
        if not abs(sensitivity) <= MAX_SENSITIVITY:
            limit = MAX_SENSITIVITY
            raise UsageError(f"sensitivity must be from -{limit} to {limit}, not {sensitivity:g}")
        bundle = Bundle(path)
        return cls(bundle, _choose_graph(bundle, backend, precision), backend, threads, sensitivity)

    def classify(self, frame: Pixels, tiles: bool = False) -> Classification:
        """Classify a uint8 frame of any size: BGR, BGRA or grey, as OpenCV gives them.

        With `tiles`, each tile of a grid is scored too. The other fields stay the whole frame's.
        """
        frame = as_bgr(frame)
        size = self.bundle.manifest.input_size
        scored: list[Tile] = []
        if tiles:
            boxes = tile_grid(frame.shape[1], frame.shape[0])
            crops = np.stack([resize(box.cut(frame), size) for box in boxes])
            for box, part in zip(boxes, self.scores(crops), strict=True):
                scored.append(Tile(box, part, alert_label(part, self.thresholds) is not None))
        [scores] = self.scores(resize(frame, size)[np.newaxis])
        label = max(scores, key=scores.__getitem__)
        damage = alert_label(scores, self.thresholds)
        return Classification(
            label, scores[label], scores, damage is not None, damage, tuple(scored)
        )

    def probabilities(self, batch: Pixels) -> Probabilities:
        """The graph alone: resized (N, size, size, 3) BGR pixels to (N, classes) probabilities."""
        return self._backend.run(np.ascontiguousarray(batch))

    def scores(self, batch: Pixels) -> list[dict[str, float]]:
        """As `probabilities`, by class name."""
        rows = self.probabilities(batch).tolist()
        return [dict(zip(self.classes, row, strict=True)) for row in rows]

    def _prove(self, graph: str) -> None:
        expected = self.bundle.read_array(probe_outputs(graph))
        answered = self.probabilities(self.bundle.read_array(PROBE_INPUTS))
        fits = answered.shape == expected.shape and answered.shape[1] == len(self.classes)
        if not (fits and np.allclose(answered, expected, rtol=0, atol=PROBE_TOLERANCE)):
            raise BackendError(
                f"{self.backend} gives wrong answers to the probe inputs of {graph} in "
                f"{self.bundle.path}; try another precision"
            )


def _moved(threshold: float, sensitivity: float) -> float:
    return threshold / (threshold + (1 - threshold) * 2**sensitivity) if sensitivity else threshold


def _choose_graph(bundle: Bundle, backend: str, precision: Precision | None) -> str:
    graphs = bundle.manifest.graphs
    runnable = [name for name in BACKENDS[backend].graphs if name in graphs]
    for name in runnable:
        if graphs[name].precision == precision or (not precision and graphs[name].within_budget):
            return name
    offered = ", ".join(graphs[name].precision for name in runnable) or "none"
    raise BundleError(
        f"{bundle.path} has no {precision or 'default'} graph for {backend}; it has {offered}"
    )
