"""`rubblescope flush`."""

from dataclasses import asdict
from typing import Annotated

import typer

import rubblescope_edge
from rubblescope_cli import options, output


def flush(
    broker: options.Broker,
    vehicle: Annotated[
        str | None, typer.Option(help="Whose journal.", show_default="every vehicle's")
    ] = None,
    state_dir: options.StateDir = None,
    as_json: options.Json = False,
) -> None:
    """Publish the journal again, for a base station that missed the flight."""
    results = rubblescope_edge.flush(broker, vehicle, state_dir)
    for result in results:
        if as_json:
            output.json_line(asdict(result))
        elif result.error:
            output.note(f"Skipped {result.vehicle}: {result.error}")
        else:
            output.line(f"{result.vehicle}: {result.sent} sent, {result.unsent} unsent")
    raise typer.Exit(1 if any(result.unsent or result.error for result in results) else 0)
