"""`rubblescope evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from rubblescope_cli import options, output, reports


def evaluate(
    model: Annotated[Path, Argument(help="A run folder or a bundle.")],
    data: Annotated[Path, Argument(help="A folder per class. Its test split, where it has one.")],
    precision: options.PrecisionChoice = None,
    as_json: options.Json = False,
) -> None:
    """Score a model on labelled pictures."""
    from rubblescope_trainer import evaluation

    result = evaluation.evaluate(model, data, precision)
    metrics = result.metrics
    if result.seen_left_out:
        output.note(
            f"Left out {result.seen_left_out} of the images: the model trained or tuned on them"
        )
    if result.seen_scored:
        output.note(
            f"These figures flatter the model: it has seen {result.seen_scored} of the images"
        )
    if as_json:
        context = {
            "model": str(model),
            "data": str(result.folder),
            "precision": result.precision,
            "seen_left_out": result.seen_left_out,
            "seen_scored": result.seen_scored,
        }
        output.json_line(context | metrics.model_dump())
        return
    output.line(f"{metrics.images} images of {result.folder}, in {result.precision.upper()}:")
    reports.print_metrics(metrics)
    numbers = [str(number) for number in range(1, len(metrics.classes) + 1)]
    rows = zip(numbers, metrics.classes, metrics.confusion, strict=True)
    output.table(
        ["true class, called", *numbers],
        ([f"{number} {name}", *counts] for number, name, counts in rows),
    )
