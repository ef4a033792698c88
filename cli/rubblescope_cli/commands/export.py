"""`rubblescope export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rubblescope_cli import options, output, reports


def export(
    run: Annotated[Path, Argument(help="A finished run folder.")],
    out: Annotated[Path, Option(help="The bundle to write, such as model.rsb.")],
    data: Annotated[Path | None, Option(help="Where the run's data folder has moved to.")] = None,
    negatives: Annotated[Path | None, Option(help="Where its negatives have moved to.")] = None,
    credit: Annotated[str, Option(help="Whose data the model was trained on.")] = "",
    notice: Annotated[str, Option(help="A text that `run` shows whenever it starts.")] = "",
    as_json: options.Json = False,
) -> None:
    """Write a run's model as a bundle of FP32 and INT8 graphs, and measure each."""
    from rubblescope_export import export_bundle

    bundle = export_bundle(run, out, data=data, negatives=negatives, credit=credit, notice=notice)
    if as_json:
        output.json_line(reports.describe_bundle(bundle))
        return
    reports.print_graphs(bundle)
    output.line(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")
