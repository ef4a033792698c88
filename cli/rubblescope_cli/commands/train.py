"""`rubblescope train`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import ValidationError
from typer import Argument, Option

from rubblescope.errors import UsageError, cause_of
from rubblescope_cli import options, output, reports
from rubblescope_trainer.recipe import Recipe

_DEFAULT = Recipe()


def train(
    data: Annotated[Path, Argument(help="A folder per class, with or without train/val/test.")],
    out: Annotated[Path, Option(help="The run folder. Repeat the command to resume.")],
    model: Annotated[str, Option(help="The network.")] = _DEFAULT.model,
    alert_on: Annotated[
        list[str] | None,
        Option(metavar="CLASS,…", help="The damage classes.", show_default="from their names"),
    ] = None,
    views: Annotated[
        Literal["auto", "raw", "all"], Option(help="Which Haar views feed the SVM.")
    ] = _DEFAULT.views,
    negatives: Annotated[
        Path | None, Option(help="Ordinary flight photos, whose tiles join the undamaged class.")
    ] = None,
    negatives_class: Annotated[
        str | None, Option(help="Which class they join, where several are undamaged.")
    ] = None,
    init: Annotated[
        Literal["pretrained", "scratch"], Option(help="scratch downloads nothing.")
    ] = _DEFAULT.init,
    distill: Annotated[
        bool, Option(help="Learn from DINOv2-small too, unless from scratch.")
    ] = _DEFAULT.distill,
    epochs: Annotated[int, Option(help="Passes over the training images.")] = _DEFAULT.epochs,
    batch_size: Annotated[int, Option(help="Images per step.")] = _DEFAULT.batch_size,
    input_size: Annotated[int, Option(help="The model's input, in pixels.")] = _DEFAULT.input_size,
    max_features: Annotated[int, Option(help="Where INCA's loop stops.")] = _DEFAULT.max_features,
    seed: Annotated[int, Option(help="Fixes the split and the training.")] = _DEFAULT.seed,
    as_json: options.Json = False,
) -> None:
    """Fit a classifier on a folder of labelled pictures."""
    try:
        recipe = Recipe(
            model=model,
            init=init,
            distill=distill,
            views=views,
            epochs=epochs,
            batch_size=batch_size,
            input_size=input_size,
            max_features=max_features,
            seed=seed,
        )
    except ValidationError as error:
        raise UsageError(f"--{cause_of(error).replace('_', '-')}") from error
    from rubblescope_trainer import training
    from rubblescope_trainer.planning import plan_run

    names = [name for group in alert_on for name in group.split(",") if name] if alert_on else None
    plan = plan_run(data, recipe, names, negatives, negatives_class)
    quiet = [label for label in plan.split.classes if label not in plan.alert_classes]
    output.note(f"Alerts on: {', '.join(plan.alert_classes)}{'' if names else ' (from the names)'}")
    output.note(f"No alert on: {', '.join(quiet) or 'none'}")
    output.note(f"{len(plan.split.train)} images to train on, {len(plan.split.val)} to validate on")
    outcome = training.train(plan, out)
    if as_json:
        fields = {"run": str(out), "alert_classes": plan.alert_classes}
        output.json_line(fields | outcome.model_dump())
        return
    output.line(f"The SVM takes these features: {reports.views_text(outcome.views)}")
    output.line("On the validation images, which also tuned it:")
    reports.print_metrics(outcome.validation)
    output.note(f"Next: rubblescope export {out} --out model.rsb")
