"""Going through the pictures that a command names, past those that cannot be read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import NoReturn, TypeVar

import typer

from rubblescope import ImageError
from rubblescope.images import find_photos
from rubblescope.prefetch import DECODERS, map_ahead
from rubblescope_cli import output

T = TypeVar("T")

# Only a JPEG is decoded small, and a board has little memory for each of its cores.
_MAX_WORKERS = 4


def for_each(
    paths: Iterable[Path],
    read: Callable[[Path], T],
    take: Callable[[Path, T], None],
    threads: int | None = None,
) -> NoReturn:
    """`read` runs ahead in threads, and `take` in order. The exit status is 1 if any is skipped."""

    def attempt(path: Path | ImageError) -> tuple[Path, T] | ImageError:
        try:
            return path if isinstance(path, ImageError) else (path, read(path))
        except ImageError as error:
            return error

    workers, status = min(threads or DECODERS, _MAX_WORKERS), 0
    with closing(map_ahead(attempt, _files(paths), workers, 2 * workers)) as outcomes:
        for outcome in outcomes:
            if isinstance(outcome, ImageError):
                output.note(f"Skipped {outcome}")
                status = 1
            else:
                take(*outcome)
    raise typer.Exit(status)


def _files(paths: Iterable[Path]) -> Iterator[Path | ImageError]:
    for given in paths:
        try:
            yield from find_photos(given) if given.is_dir() else [given]
        except ImageError as error:
            yield error
