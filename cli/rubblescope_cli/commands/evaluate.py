"""`rubblescope evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from rubblescope.errors import UsageError
from rubblescope_cli import options, output, reports

if TYPE_CHECKING:
    from rubblescope_trainer.evaluation import Evaluation


def evaluate(
    model: Annotated[Path, Argument(help="A run folder or a bundle.")],
    data: Annotated[Path, Argument(help="A folder per class. Its test split, where it has one.")],
    out: Annotated[
        Path | None,
        Option(help="The HTML report.", show_default="RUN/report.html, or BUNDLE-report.html here"),
    ] = None,
    precision: options.PrecisionChoice = None,
    as_json: options.Json = False,
) -> None:
    """Score a model on labelled pictures, and write a report."""
    out = out or (model / "report.html" if model.is_dir() else Path(f"{model.stem}-report.html"))
    if out.suffix.lower() not in (".html", ".htm") or out.is_dir():
        raise UsageError(f"--out must name a file that ends in .html, not {out}")
    from rubblescope_trainer import evaluation, report

    result = evaluation.evaluate(model, data, precision)
    try:
        report.write_report(result, out)
    except OSError:
        _print(result, None, as_json)
        raise
    _print(result, out, as_json)
    output.note(f"The report is in {out}")


def _print(result: "Evaluation", report: Path | None, as_json: bool) -> None:
    metrics = result.metrics
    if result.seen_left_out:
        output.note(f"Left out {result.seen_left_out} of the images: training used or dropped them")
    if result.seen_scored:
        output.note(
            f"These figures flatter the model: it has seen {result.seen_scored} of the images"
        )
    if as_json:
        context = {
            "model": str(result.model.path),
            "data": str(result.folder),
            "report": report and str(report),
            "precision": result.model.precision,
            "seen_left_out": result.seen_left_out,
            "seen_scored": result.seen_scored,
        }
        output.json_line(context | metrics.model_dump())
        return
    output.line(f"{metrics.images} images of {result.folder}, in {result.model.precision.upper()}:")
    reports.print_metrics(metrics)
    numbers = [str(number) for number in range(1, len(metrics.classes) + 1)]
    rows = zip(numbers, metrics.classes, metrics.confusion, strict=True)
    output.table(
        ["true class, called", *numbers],
        ([f"{number} {name}", *counts] for number, name, counts in rows),
    )
