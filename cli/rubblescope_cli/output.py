"""Results go to stdout, and everything else to stderr. Names in either stay plain text."""

import io
import json
import logging
import sys
import warnings
from collections.abc import Iterable, Sequence

from PIL import Image

from rubblescope import Alert
from rubblescope.names import printable


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.name.startswith("rubblescope"):
            note(record.getMessage())


def set_up() -> None:
    """Show our own log, and not the libraries' accounts of errors that we report ourselves."""
    logging.basicConfig(level=logging.INFO, handlers=[_NoteHandler()], force=True)
    warnings.simplefilter("ignore", Image.DecompressionBombWarning)
    warnings.filterwarnings("ignore", module="PIL")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)


def line(text: str) -> None:
    """Print a result."""
    print(printable(text))


def note(text: str) -> None:
    """Print progress, a warning or an error."""
    print(printable(text), file=sys.stderr, flush=True)


def json_line(value: object) -> None:
    """Print one object of `--json` output."""
    print(json.dumps(value))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table. Shares come with three decimals, and None as a dash."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for index, title in enumerate(header):
        grid.add_column(printable(title), justify="right" if index else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(_cell, row))
    width = None if sys.stdout.isatty() else 1000
    Console(markup=False, emoji=False, highlight=False, width=width).print(grid)


def alert(received: Alert, as_json: bool) -> None:
    """Print an alert, as its GeoJSON or as a line to read."""
    if as_json:
        json_line(received.__geo_interface__)
        return
    place = "no position" if received.lat is None else f"{received.lat:.6f}, {received.lon:.6f}"
    line(
        f"{received.time:%Y-%m-%d %H:%M:%S %Z}  {received.vehicle} #{received.seq}  "
        f"{received.label} {received.confidence:.2f}  {place}  {received.source or ''}"
    )


def counted(count: int, noun: str) -> str:
    """As in "1 frame" and "2 frames"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.3f}"
    return "-" if value is None else printable(str(value))
