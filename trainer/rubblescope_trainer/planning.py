"""From the user's folders and flags to the plan of a run."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rubblescope.errors import UsageError, cause_of
from rubblescope_trainer.alert_classes import choose_alert_classes, choose_negatives_class
from rubblescope_trainer.negatives import add_negatives
from rubblescope_trainer.networks import check_model
from rubblescope_trainer.recipe import Recipe, RecipeName
from rubblescope_trainer.run_folder import Plan, RunFolder
from rubblescope_trainer.samples import Sample
from rubblescope_trainer.splitting import Split, split_data

logger = logging.getLogger(__name__)


def choose_recipe(name: RecipeName = "default", **flags: Any) -> Recipe:
    """`Recipe.named`, except that an earlier run under `init` brings its network and input size."""
    if (init := flags.get("init")) not in (None, "pretrained", "scratch"):
        run = RunFolder(Path(init).resolve())
        if not (init and run.finished):
            raise UsageError(f"--init must be pretrained, scratch or a finished run, not {init!r}")
        earlier = run.plan().recipe
        if flags.get("model") not in (None, earlier.model):
            raise UsageError(f"--init {init} holds {earlier.model}, not {flags['model']}")
        size = flags.get("input_size") or earlier.input_size
        flags |= {"init": str(run.path), "model": earlier.model, "input_size": size}
    try:
        return Recipe.named(name, **flags)
    except ValidationError as error:
        raise UsageError(f"--{cause_of(error).replace('_', '-')}") from error


def plan_run(
    data: Path,
    recipe: Recipe,
    alert_on: Sequence[str] | None = None,
    negatives: Path | None = None,
    negatives_class: str | None = None,
) -> Plan:
    """Audit and split the folders, and decide which classes alert."""
    check_model(recipe)
    if negatives_class is not None and negatives is None:
        raise UsageError("--negatives-class goes with --negatives")
    data = data.resolve()
    earlier = RunFolder(Path(recipe.earlier_run)).plan().split if recipe.earlier_run else None
    learned = earlier.learned if earlier else set()
    split, findings = split_data(data, recipe.seed, recipe.validation_share, learned)
    alert_classes = choose_alert_classes(split.classes, alert_on)
    if negatives is not None:
        negatives = negatives.resolve()
        label = choose_negatives_class(split.classes, alert_classes, negatives_class)
        split = add_negatives(split, negatives, label, recipe.seed, learned)
    if earlier:
        split = _after(earlier, split)
    return Plan(
        recipe=recipe,
        data=data,
        negatives=negatives,
        alert_classes=alert_classes,
        split=split,
        findings=findings,
    )


def _after(earlier: Split, split: Split) -> Split:
    """What an earlier run trained on would set thresholds too low, so it trains here too."""

    def kind(sample: Sample) -> str:
        return "the negatives" if sample.box else sample.label

    learned = earlier.learned
    fresh = {kind(sample) for sample in split.val if sample.key not in learned}
    if stale := sorted({*map(kind, split.val)} - fresh):
        logger.warning("An earlier run trained on all that validates %s", ", ".join(stale))
    train, val = list(split.train), list[Sample]()
    for sample in split.val:
        (train if sample.key in learned and kind(sample) in fresh else val).append(sample)
    also_seen = sorted({*split.also_seen, *earlier.digests})
    return replace(split, train=train, val=val, also_seen=also_seen, learned_before=sorted(learned))
