"""`rubblescope classify`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from rubblescope import Classification, Classifier, ImageError, read_image
from rubblescope.images import find_photos
from rubblescope_cli import options, output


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
    failures = 0

    def skip(error: ImageError) -> None:
        nonlocal failures
        failures += 1
        output.note(f"Skipped {error}")

    def pictures() -> Iterator[Path]:
        for path in paths:
            try:
                yield from find_photos(path) if path.is_dir() else [path]
            except ImageError as error:
                skip(error)

    for path in pictures():
        try:
            _print(path, classifier.classify(read_image(path), tiles), as_json)
        except ImageError as error:
            skip(error)
    raise typer.Exit(1 if failures else 0)


def _print(path: Path, result: Classification, as_json: bool) -> None:
    if as_json:
        output.json_line({"path": str(path)} | result.to_dict())
        return
    text = f"{path}  {result.label} {result.confidence:.2f}{'  ALERT' * result.alert}"
    if result.tiles:
        text += f"  ({sum(tile.alert for tile in result.tiles)} of {len(result.tiles)} tiles alert)"
    output.line(text)
