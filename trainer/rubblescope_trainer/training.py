"""A training run from start to end: network, views, INCA, SVM, thresholds."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from rubblescope.errors import cause_of
from rubblescope_trainer import teacher
from rubblescope_trainer.array_cache import cached_array
from rubblescope_trainer.calibration import choose_thresholds
from rubblescope_trainer.errors import RunError
from rubblescope_trainer.fitting import Fitter, TrainingSet
from rubblescope_trainer.haar import RAW, VIEWS
from rubblescope_trainer.hardware import prepare_device
from rubblescope_trainer.metrics import measure
from rubblescope_trainer.model import DamageModel, ViewFeatures, infer
from rubblescope_trainer.networks import NETWORKS, Network
from rubblescope_trainer.progress import track
from rubblescope_trainer.run_folder import Outcome, Plan, RunFolder
from rubblescope_trainer.samples import Sample, infer_all, load_batches
from rubblescope_trainer.second_stage import fit_second_stage
from rubblescope_trainer.splitting import balanced_subset
from rubblescope_trainer.svm import Labelled

logger = logging.getLogger(__name__)

# An SVM's time grows with the square of its images, so a larger set is sampled.
MAX_SVM_IMAGES = 6000


def train(plan: Plan, out: Path) -> Outcome:
    """Carry out `plan` in the run folder `out`, or resume it there."""
    run = RunFolder(out)
    with run.training(plan):
        if run.finished:
            logger.info("%s is already finished", out)
            return run.outcome()
        device = prepare_device()
        logger.info("Training on %s", device.type.upper())
        network, epoch_losses = _fit_network(plan, run, device)

        views = [RAW] if plan.recipe.views == "raw" else VIEWS
        extractor = ViewFeatures(network, views, plan.recipe).to(device)
        train_set, val_set = (
            _extract(extractor, balanced_subset(samples, MAX_SVM_IMAGES, plan.recipe.seed), plan)
            for samples in (plan.split.train, plan.split.val)
        )
        stage = fit_second_stage(train_set, val_set, views, plan.recipe)

        model = DamageModel(ViewFeatures(network, list(stage.views), plan.recipe), stage.svm)
        probabilities = infer_all(
            partial(infer, model.to(device)), plan.split.val, plan.recipe.input_size, "Validating"
        )
        labels, classes = [sample.label for sample in plan.split.val], plan.split.classes
        thresholds = choose_thresholds(probabilities, labels, classes, plan.alert_classes)
        outcome = Outcome(
            views=stage.views,
            thresholds=thresholds,
            validation=measure(probabilities, labels, classes, thresholds),
            epoch_losses=epoch_losses,
            inca_losses=stage.inca_losses,
        )
        run.finish(network, stage.svm, outcome)
        return outcome


def _fit_network(plan: Plan, run: RunFolder, device: torch.device) -> tuple[Network, list[float]]:
    recipe, checkpoint = plan.recipe, run.load_checkpoint()
    torch.manual_seed(recipe.seed)
    network = _build_network(plan, download=recipe.pretrained and not checkpoint)
    fitter = Fitter(network, _training_set(plan, run, device), recipe, device)
    epoch_losses: list[float] = []
    if checkpoint:
        fitter.load_state_dict(checkpoint["fitter"])
        epoch_losses = checkpoint["epoch_losses"]
        logger.info("Resuming after epoch %d of %d", len(epoch_losses), recipe.epochs)

    def steps() -> Iterator[None]:
        for epoch in range(len(epoch_losses), recipe.epochs):
            losses = []
            for loss in fitter.run_epoch(epoch):
                losses.append(loss)
                yield
            epoch_losses.append(float(np.mean(losses)))
            run.save_checkpoint({"fitter": fitter.state_dict(), "epoch_losses": epoch_losses})

    per_epoch = fitter.steps_per_epoch
    for _ in track(steps(), "Training", recipe.epochs * per_epoch, len(epoch_losses) * per_epoch):
        pass
    fitter.settle_normalization()
    return network, epoch_losses


def _build_network(plan: Plan, download: bool) -> Network:
    try:
        return NETWORKS[plan.recipe.model](len(plan.split.classes), download)
    except Exception as error:  # the hub client and its HTTP library have many types
        if not download:
            raise
        raise RunError(
            f"cannot download the pretrained weights ({cause_of(error)}); --init scratch needs none"
        ) from error


def _training_set(plan: Plan, run: RunFolder, device: torch.device) -> TrainingSet:
    # A little larger than the crops that are taken from them, so that those stay sharp.
    samples, size = plan.split.train, plan.recipe.crop_size * 8 // 7
    pixels = cached_array(
        run.cache / "pixels.bin",
        np.uint8,
        (len(samples), size, size, 3),
        lambda: load_batches(samples, size, "Loading"),
    )
    targets = None
    if plan.recipe.has_teacher:
        targets = cached_array(
            run.cache / "teacher.bin",
            np.float16,
            (len(samples), *teacher.TARGET_SHAPE),
            lambda: teacher.teacher_targets(samples, device),
        )
    return TrainingSet(pixels, _class_numbers(samples, plan), targets)


def _extract(extractor: ViewFeatures, samples: Sequence[Sample], plan: Plan) -> Labelled:
    features = infer_all(partial(infer, extractor), samples, plan.recipe.input_size, "Features")
    return Labelled(features, _class_numbers(samples, plan))


def _class_numbers(samples: Sequence[Sample], plan: Plan) -> NDArray[np.int64]:
    return np.searchsorted(plan.split.classes, [s.label for s in samples]).astype(np.int64)
