"""Scoring a run folder or a bundle on labelled images."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rubblescope import Classifier, UsageError
from rubblescope.backends import Probabilities
from rubblescope.bundle import SEEN_IMAGES
from rubblescope.images import Pixels
from rubblescope.manifest import Precision
from rubblescope_trainer.errors import DataError
from rubblescope_trainer.folders import read_classes, split_folders
from rubblescope_trainer.metrics import Metrics, measure
from rubblescope_trainer.samples import Sample, infer_all


@dataclass(frozen=True)
class Evaluation:
    """A model's figures on one folder."""

    folder: Path
    precision: Precision
    metrics: Metrics
    seen_left_out: int
    """Images that were not scored, because the model was trained or tuned on them."""
    seen_scored: int
    """Such images that were scored, because the folder has nothing else of their class."""


@dataclass(frozen=True)
class _Scorer:
    probabilities: Callable[[Pixels], Probabilities]
    precision: Precision
    input_size: int
    classes: Sequence[str]
    thresholds: Mapping[str, float]
    seen: set[str]


def evaluate(model: Path, data: Path, precision: Precision | None = None) -> Evaluation:
    """Score `model` on the `test` folder of `data`, else its `val` folder, else all of it."""
    scorer = _load_run(model, precision) if model.is_dir() else _load_bundle(model, precision)
    splits = split_folders(data)
    folder = splits.get("test") or splits.get("val") or splits.get("train") or data
    if not (found := read_classes(folder, scorer.classes)):
        raise DataError(f"{folder} has no readable pictures in a folder per class")
    samples = _prefer_unseen(found, scorer.seen)
    probabilities = infer_all(scorer.probabilities, samples, scorer.input_size, "Scoring")
    labels = [sample.label for sample in samples]
    return Evaluation(
        folder,
        scorer.precision,
        measure(probabilities, labels, scorer.classes, scorer.thresholds),
        seen_left_out=len(found) - len(samples),
        seen_scored=sum(sample.digest in scorer.seen for sample in samples),
    )


def _prefer_unseen(samples: list[Sample], seen: set[str]) -> list[Sample]:
    has_unseen = {sample.label for sample in samples if sample.digest not in seen}
    return [s for s in samples if s.digest not in seen or s.label not in has_unseen]


def _load_bundle(path: Path, precision: Precision | None) -> _Scorer:
    classifier = Classifier.load(path, precision=precision)
    return _Scorer(
        classifier.probabilities,
        classifier.precision,
        classifier.bundle.manifest.input_size,
        classifier.classes,
        classifier.thresholds,
        set(classifier.bundle.read_array(SEEN_IMAGES).astype(str)),
    )


def _load_run(path: Path, precision: Precision | None) -> _Scorer:
    if precision not in (None, "fp32"):
        raise UsageError(f"a run folder is FP32; export it to score {precision}")
    from rubblescope_trainer.hardware import prepare_device
    from rubblescope_trainer.model import infer
    from rubblescope_trainer.run_folder import RunFolder

    run = RunFolder(path)
    plan = run.plan()
    return _Scorer(
        partial(infer, run.model().to(prepare_device())),
        "fp32",
        plan.recipe.input_size,
        plan.split.classes,
        run.outcome().thresholds,
        plan.split.digests,
    )
