"""Going through the pictures that a command names, past those that cannot be read."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

import typer

from rubblescope import ImageError, read_image
from rubblescope.images import Pixels, find_photos
from rubblescope_cli import output


def for_each(paths: Iterable[Path], take: Callable[[Path, Pixels], None]) -> NoReturn:
    """Take files and folders. The exit status is 1 if any picture was skipped."""
    failures = 0

    def skip(error: ImageError) -> None:
        nonlocal failures
        failures += 1
        output.note(f"Skipped {error}")

    for given in paths:
        try:
            files = find_photos(given) if given.is_dir() else [given]
        except ImageError as error:
            skip(error)
            continue
        for path in files:
            try:
                take(path, read_image(path))
            except ImageError as error:
                skip(error)
    raise typer.Exit(1 if failures else 0)
