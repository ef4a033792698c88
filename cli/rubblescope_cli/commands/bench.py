"""`rubblescope bench`."""

import math
import re
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import asdict
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from rubblescope import BackendError, Bundle, Classifier, UsageError
from rubblescope.manifest import Precision
from rubblescope.selection import Selection
from rubblescope_cli import options, output
from rubblescope_edge.benchmarking import HOLDING_SHARE, Timing, rate_kept, sustain, time_stages

Size = tuple[int, int]
Row = dict[str, object]

_SIDES_PX = range(64, 8193)
_COLUMNS = {
    "backend": "back end",
    "precision": "graph",
    "stage": "stage",
    "p50_ms": "p50, ms",
    "p95_ms": "p95, ms",
    "frames_per_s": "frames/s",
    "peak_mb": "peak MB",
}


def bench(
    model: options.Model = None,
    backend: Annotated[
        str, Option(help="Time only this back end.", show_default="each that is installed")
    ] = "auto",
    precision: options.PrecisionChoice = None,
    threads: options.Threads = None,
    size: Annotated[str, Option(metavar="WIDTHxHEIGHT", help="Of the frames.")] = "1920x1080",
    seconds: Annotated[float, Option(min=0, max=600, help="For each stage.")] = 1,
    sustained: Annotated[
        float | None,
        Option(min=0, max=86_400, metavar="SECONDS", help="Run tiled frames this long instead."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Time each back end and each stage on this machine."""
    sides = _parse_size(size)
    if math.isnan(seconds + (sustained or 0)):
        raise UsageError("--seconds and --sustained must be numbers")
    if sustained is not None:
        _sustain(Classifier.load(model, backend, threads, precision), sides, sustained, as_json)
        return
    backends, rows = Selection(Bundle(model), precision, threads).backends(backend), list[Row]()
    for name in backends:
        output.note(f"Timing {name}")
        try:
            # A process each, so that its memory is its own.
            with ProcessPoolExecutor(1, get_context("spawn"), output.set_up) as process:
                rows += process.submit(
                    _rows, model, name, threads, precision, sides, seconds
                ).result()
        except (BackendError, BrokenExecutor) as error:
            output.note(f"Error: {error}")
    if as_json:
        for row in rows:
            output.json_line(row)
    elif rows:
        output.table([*_COLUMNS.values()], ([*_cells(row)] for row in rows))
    raise typer.Exit(len({row["backend"] for row in rows}) < len(backends))


def _parse_size(text: str) -> Size:
    found = re.fullmatch(r"(\d{1,5})[xX](\d{1,5})", text)
    if not found or not all(int(side) in _SIDES_PX for side in found.groups()):
        raise UsageError(f"--size must be as in 1920x1080, with sides of 64 to 8192, not {text!r}")
    return int(found[1]), int(found[2])


def _rows(
    model: Path | None,
    backend: str,
    threads: int | None,
    precision: Precision | None,
    size: Size,
    seconds: float,
) -> list[Row]:
    classifier = Classifier.load(model, backend, threads, precision)
    return [_row(classifier, timing) for timing in time_stages(classifier, size, seconds)]


def _row(classifier: Classifier, timing: Timing) -> Row:
    return {"backend": classifier.backend, "precision": classifier.precision} | asdict(timing)


def _cells(row: Row) -> Iterator[object]:
    for key in _COLUMNS:
        decimals = 2 if key.endswith("_ms") else 0
        yield f"{row[key]:.{decimals}f}" if isinstance(row[key], float) else row[key]


def _sustain(classifier: Classifier, size: Size, seconds: float, as_json: bool) -> None:
    output.note(f"{classifier.precision.upper()} on {classifier.backend}, for {seconds:g} s")
    stretches = []
    for timing in sustain(classifier, size, seconds):
        stretches.append(timing)
        if as_json:
            output.json_line(_row(classifier, timing))
            continue
        heat = "" if timing.temperature_c is None else f", {timing.temperature_c:.0f} °C"
        output.line(
            f"{timing.frames_per_s:.1f} frames/s, p50 {timing.p50_ms:.1f} ms, "
            f"p95 {timing.p95_ms:.1f} ms, {timing.peak_mb:.0f} MB{heat}"
        )
    kept = rate_kept(stretches)
    if as_json:
        output.json_line({"holds": kept >= HOLDING_SHARE, "rate_kept": kept})
    else:
        verdict = "holds" if kept >= HOLDING_SHARE else "does not hold"
        output.line(f"The rate {verdict}: it ends at {kept:.0%} of where it began.")
