"""Scoring a run folder or a bundle on labelled images."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from rubblescope import BundleError, Classifier, UsageError
from rubblescope.backends import Probabilities
from rubblescope.bundle import SEEN_IMAGES, Bundle
from rubblescope.errors import cause_of
from rubblescope.images import Pixels
from rubblescope.manifest import Precision
from rubblescope_trainer.errors import DataError
from rubblescope_trainer.folders import list_classes, split_folders
from rubblescope_trainer.metrics import Metrics, measure
from rubblescope_trainer.outcome import BUNDLE_MEMBER, Outcome
from rubblescope_trainer.samples import Sample, check_pictures, digest_of, infer_all


@dataclass(frozen=True)
class Scorer:
    """A run folder's model or a bundle's, and what is known of it."""

    path: Path
    probabilities: Callable[[Pixels], Probabilities]
    precision: Precision
    network: str
    input_size: int
    views: Mapping[str, int]
    classes: Sequence[str]
    thresholds: Mapping[str, float]
    seen: set[str]
    outcome: Outcome | None


@dataclass(frozen=True)
class Evaluation:
    """A model's figures on one folder."""

    model: Scorer
    folder: Path
    samples: list[Sample]
    probabilities: Probabilities
    metrics: Metrics
    seen_left_out: int
    """Images that were not scored, because training used or dropped them."""
    seen_scored: int
    """Such images that were scored, because the folder has nothing else of their class."""


def evaluate(model: Path, data: Path, precision: Precision | None = None) -> Evaluation:
    """Score `model` on the `test` folder of `data`, else its `val` folder, else all of it."""
    scorer = _load_run(model, precision) if model.is_dir() else _load_bundle(model, precision)
    splits = split_folders(data)
    folder = splits.get("test") or splits.get("val") or splits.get("train") or data
    files = list_classes(folder, scorer.classes)
    found = check_pictures(list(files), lambda path, _: Sample(path, files[path], digest_of(path)))
    if not found:
        raise DataError(f"{folder} has no readable pictures in a folder per class")
    samples = _prefer_unseen(found, scorer.seen)
    probabilities = infer_all(scorer.probabilities, samples, scorer.input_size, "Scoring")
    labels = [sample.label for sample in samples]
    return Evaluation(
        scorer,
        folder,
        samples,
        probabilities,
        measure(probabilities, labels, scorer.classes, scorer.thresholds),
        seen_left_out=len(found) - len(samples),
        seen_scored=sum(sample.digest in scorer.seen for sample in samples),
    )


def _prefer_unseen(samples: list[Sample], seen: set[str]) -> list[Sample]:
    has_unseen = {sample.label for sample in samples if sample.digest not in seen}
    return [s for s in samples if s.digest not in seen or s.label not in has_unseen]


def _load_bundle(path: Path, precision: Precision | None) -> Scorer:
    classifier = Classifier.load(path, precision=precision)
    manifest = classifier.bundle.manifest
    return Scorer(
        path,
        classifier.probabilities,
        classifier.precision,
        manifest.network,
        manifest.input_size,
        manifest.views,
        classifier.classes,
        classifier.thresholds,
        set(classifier.bundle.read_array(SEEN_IMAGES).astype(str)),
        _outcome_in(classifier.bundle),
    )


def _outcome_in(bundle: Bundle) -> Outcome | None:
    if BUNDLE_MEMBER not in bundle.manifest.sha256:
        return None
    try:
        return Outcome.model_validate_json(bundle.read(BUNDLE_MEMBER))
    except ValidationError as error:
        raise BundleError(
            f"cannot use {BUNDLE_MEMBER} of {bundle.path}: {cause_of(error)}"
        ) from error


def _load_run(path: Path, precision: Precision | None) -> Scorer:
    if precision not in (None, "fp32"):
        raise UsageError(f"a run folder is FP32; export it to score {precision}")
    from rubblescope_trainer.hardware import prepare_device
    from rubblescope_trainer.model import infer
    from rubblescope_trainer.run_folder import RunFolder

    run = RunFolder(path)
    plan, outcome = run.plan(), run.outcome()
    return Scorer(
        path,
        partial(infer, run.model().to(prepare_device())),
        "fp32",
        plan.recipe.model,
        plan.recipe.input_size,
        outcome.views,
        plan.split.classes,
        outcome.thresholds,
        plan.split.digests,
        outcome,
    )
