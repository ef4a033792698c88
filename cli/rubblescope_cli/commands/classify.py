"""`rubblescope classify`."""

from pathlib import Path
from typing import Annotated

import typer

from rubblescope import Classification, Classifier
from rubblescope_cli import options, output, pictures


def classify(
    paths: Annotated[list[Path], typer.Argument(help="Pictures, or folders of them.")],
    model: options.Model = None,
    precision: options.PrecisionChoice = None,
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    sensitivity: options.Sensitivity = None,
    tiles: Annotated[bool, typer.Option("--tiles", help="Score a grid of tiles too.")] = False,
    as_json: options.Json = False,
) -> None:
    """Classify pictures, and say which would raise an alert."""
    classifier = Classifier.load(model, backend, threads, precision, sensitivity or 0)
    pictures.for_each(
        paths,
        lambda path: classifier.classify_file(path, tiles),
        lambda path, result: _print(path, result, as_json),
        threads,
    )


def _print(path: Path, result: Classification, as_json: bool) -> None:
    if as_json:
        output.json_line({"path": str(path)} | result.to_dict())
        return
    text = f"{path}  {result.label} {result.confidence:.2f}{'  ALERT' * result.alert}"
    if result.tiles:
        text += f"  ({sum(tile.alert for tile in result.tiles)} of {len(result.tiles)} tiles alert)"
    output.line(text)
