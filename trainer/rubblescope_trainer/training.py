"""A training run from start to end: network, views, INCA, SVM, thresholds."""

import logging
import shutil
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path

import torch

from rubblescope_trainer.errors import RunError
from rubblescope_trainer.fitting import Fitter
from rubblescope_trainer.haar import RAW, VIEWS
from rubblescope_trainer.metrics import measure
from rubblescope_trainer.model import ViewFeatures, assemble, infer
from rubblescope_trainer.networks import FEATURE_COUNT, Network
from rubblescope_trainer.outcome import Outcome, Rival
from rubblescope_trainer.progress import track
from rubblescope_trainer.rivals import rate
from rubblescope_trainer.run_folder import Plan, RunFolder
from rubblescope_trainer.samples import Sample, infer_all
from rubblescope_trainer.second_stage import SecondStage, fit_second_stage
from rubblescope_trainer.splitting import balanced_subset
from rubblescope_trainer.starting import starting_network
from rubblescope_trainer.svm import Labelled
from rubblescope_trainer.team import Team, join_team
from rubblescope_trainer.training_cache import cached_sets

logger = logging.getLogger(__name__)

# An SVM's time grows with the square of its images, so a larger set is sampled.
MAX_SVM_IMAGES = 6000
NETWORK_ALONE = "The network alone"


def train(plan: Plan, out: Path) -> Outcome | None:
    """Carry out `plan` in the run folder `out`, or resume it there.

    Under `torchrun`, every process calls this, and all but the first get None.
    """
    run = RunFolder(out)
    with join_team() as team, run.training(plan) if team.leads else nullcontext():
        if team.from_leader(plan.fingerprint) != plan.fingerprint:
            raise RunError("every process needs the same flags and the same images")
        if team.from_leader(team.leads and run.finished):
            logger.info("%s is already finished", out)
            return run.outcome() if team.leads else None
        processes = f", in {team.size} processes" if team.size > 1 else ""
        logger.info("Training on %s%s", team.device.type.upper(), processes)
        fitter = _fit_network(plan, run, team)
        return _finish(plan, run, fitter) if team.leads else None


def _fit_network(plan: Plan, run: RunFolder, team: Team) -> Fitter:
    checkpoint = team.from_leader(run.load_checkpoint() if team.leads else None)
    torch.manual_seed(plan.recipe.seed)
    cache = run.cache / f"machine-{team.machine}"  # the machines may or may not share a disk
    with team.one_per_machine_first():
        network = starting_network(plan, resumes=checkpoint is not None)
        data, val = cached_sets(plan, cache, team.device)
    network.pretrained = checkpoint["pretrained"] if checkpoint else network.pretrained
    if team.from_leader(network.pretrained) != network.pretrained:
        raise RunError("only some of the machines could download the pretrained weights")
    fitter = Fitter(network, data, val, plan.recipe, team)
    epochs, per_epoch = fitter.schedule.epochs, fitter.steps_per_epoch
    if checkpoint:
        fitter.load_state_dict(checkpoint["fitter"])
        logger.info("Resuming after epoch %d of %d", len(fitter.history), epochs)

    def steps() -> Iterator[None]:
        while not fitter.is_done:
            yield from fitter.run_epoch()
            if team.leads:
                run.save_checkpoint(
                    {"fitter": fitter.state_dict(), "pretrained": network.pretrained}
                )

    for _ in track(steps(), "Training", epochs * per_epoch, len(fitter.history) * per_epoch):
        pass
    if len(fitter.history) < epochs:
        logger.info("Stopped after epoch %d: the validation loss fell no more", len(fitter.history))
    if team.leads_machine and not team.leads:  # the leader clears its own when it has finished
        shutil.rmtree(cache, ignore_errors=True)
    return fitter


def _finish(plan: Plan, run: RunFolder, fitter: Fitter) -> Outcome:
    fitter.finish()
    recipe, split, network = plan.recipe, plan.split, fitter.network
    stage, classifiers = _fit_head(plan, network) if recipe.head == "svm" else (None, {})
    views, svm = (stage.views, stage.svm) if stage else ({RAW: FEATURE_COUNT}, None)
    model = assemble(network, list(views), svm, recipe).to(fitter.team.device)
    probabilities = infer_all(partial(infer, model), split.val, recipe.input_size, "Validating")
    thresholds = plan.thresholds(probabilities)
    outcome = Outcome(
        pretrained=network.pretrained,
        epochs=fitter.history,
        views=views,
        inca_losses=stage.inca_losses if stage else {},
        classifiers=classifiers,
        thresholds=thresholds,
        validation=measure(probabilities, [s.label for s in split.val], split.classes, thresholds),
    )
    run.finish(network, svm, outcome)
    return outcome


def _fit_head(plan: Plan, network: Network) -> tuple[SecondStage, dict[str, Rival]]:
    recipe, device = plan.recipe, next(network.parameters()).device
    views = [RAW] if recipe.views == "raw" else VIEWS
    extractor = ViewFeatures(network, views, recipe).to(device)

    def extract(samples: Sequence[Sample]) -> Labelled:
        some = balanced_subset(samples, MAX_SVM_IMAGES, recipe.seed)
        features = infer_all(partial(infer, extractor), some, recipe.input_size, "Features")
        return Labelled(features, plan.split.class_numbers(some))

    train_set, val_set = extract(plan.split.train), extract(plan.split.val)
    stage = fit_second_stage(train_set, val_set, views, recipe)
    alone = infer(network.classifier, val_set.features[:, :FEATURE_COUNT]).argmax(axis=1)
    return stage, {NETWORK_ALONE: rate(alone, val_set.labels)} | stage.classifiers
