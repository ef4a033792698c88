"""`rubblescope flush`."""

from dataclasses import asdict
from typing import Annotated

import typer

import rubblescope_edge
from rubblescope import UsageError
from rubblescope_cli import flight_options, options, output


def flush(
    broker: Annotated[str | None, typer.Option(help=options.BROKER_HELP)] = None,
    vehicle: Annotated[
        str | None, typer.Option(help="Whose journal.", show_default="every vehicle's")
    ] = None,
    state_dir: options.StateDir = None,
    config: flight_options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Publish the journal again, for a base station that missed the flight."""
    flags = {"broker": broker, "vehicle": vehicle, "state_dir": state_dir}
    settings = rubblescope_edge.load_settings(config, flags)
    if settings.broker is None:
        raise UsageError("give --broker")
    results = rubblescope_edge.flush(settings.broker, settings.vehicle, settings.state_dir)
    for result in results:
        if as_json:
            output.json_line(asdict(result))
        elif result.error:
            output.note(f"Skipped {result.vehicle}: {result.error}")
        else:
            output.line(f"{result.vehicle}: {result.sent} sent, {result.unsent} unsent")
    raise typer.Exit(1 if any(result.unsent or result.error for result in results) else 0)
