"""`rubblescope export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from rubblescope import Classifier, UsageError
from rubblescope.backends.tensor_rt import import_tensorrt
from rubblescope_cli import options, output, reports


def export(
    run: Annotated[Path, Argument(help="A finished run folder, or with --engine a bundle.")],
    out: Annotated[Path | None, Option(help="The bundle to write, such as model.rsb.")] = None,
    engine: Annotated[
        bool, Option("--engine", help="Build the bundle's TensorRT engines on this machine.")
    ] = False,
    data: Annotated[Path | None, Option(help="Where the run's data folder has moved to.")] = None,
    negatives: Annotated[Path | None, Option(help="Where its negatives have moved to.")] = None,
    credit: Annotated[str, Option(help="Whose data the model was trained on.")] = "",
    notice: Annotated[str, Option(help="A text that `run` shows whenever it starts.")] = "",
    as_json: options.Json = False,
) -> None:
    """Write a run's model as a bundle of FP32, FP16 and INT8 graphs, and measure each."""
    if not out:
        if not engine or run.is_dir():
            raise UsageError("--out must name the bundle to write, such as model.rsb")
        _build_engines(run, as_json)
        return
    if engine:
        import_tensorrt()  # so that its lack shows before the export, not after
    from rubblescope_export import export_bundle

    bundle = export_bundle(run, out, data=data, negatives=negatives, credit=credit, notice=notice)
    if as_json:
        output.json_line(reports.describe_bundle(bundle))
    else:
        reports.print_graphs(bundle)
        output.line(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB)")
    if engine:
        _build_engines(out, as_json)


def _build_engines(bundle: Path, as_json: bool) -> None:
    classifier = Classifier.load(bundle, "tensorrt")
    is_dense = classifier.tile_scorer.is_dense
    if as_json:
        output.json_line({"engine": classifier.precision, "dense": is_dense})
    else:
        ready = "engines are" if is_dense else "engine is"
        output.line(f"The {classifier.precision.upper()} {ready} built, proved and cached")
