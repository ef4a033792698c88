"""From the user's folders and flags to the plan of a run."""

from collections.abc import Sequence
from pathlib import Path

from rubblescope.errors import UsageError
from rubblescope_trainer.alert_classes import choose_alert_classes, choose_negatives_class
from rubblescope_trainer.negatives import add_negatives
from rubblescope_trainer.networks import NETWORKS
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.run_folder import Plan
from rubblescope_trainer.splitting import split_data


def plan_run(
    data: Path,
    recipe: Recipe,
    alert_on: Sequence[str] | None = None,
    negatives: Path | None = None,
    negatives_class: str | None = None,
) -> Plan:
    """Read and split the folders, and decide which classes alert."""
    if recipe.model not in NETWORKS:
        raise UsageError(f"unknown model {recipe.model!r}; choose from: {', '.join(NETWORKS)}")
    if negatives_class is not None and negatives is None:
        raise UsageError("--negatives-class goes with --negatives")
    data = data.resolve()
    split = split_data(data, recipe.seed)
    alert_classes = choose_alert_classes(split.classes, alert_on)
    if negatives is not None:
        negatives = negatives.resolve()
        label = choose_negatives_class(split.classes, alert_classes, negatives_class)
        split = add_negatives(split, negatives, label)
    return Plan(
        recipe=recipe, data=data, negatives=negatives, alert_classes=alert_classes, split=split
    )
