"""`rubblescope run`."""

from typing import Annotated

import typer

from rubblescope import Classifier
from rubblescope_cli import options, output
from rubblescope_edge import Pipeline, open_source


def run(
    source: Annotated[str, typer.Argument(help="A folder of photos, a photo or a video file.")],
    model: options.Model = None,
    broker: Annotated[
        str | None, typer.Option(help=options.BROKER_HELP, show_default="only the journal")
    ] = None,
    vehicle: Annotated[
        str | None, typer.Option(help="This vehicle's id.", show_default="the host name")
    ] = None,
    incident: Annotated[
        str | None, typer.Option(help="The operation's id.", show_default="today's UTC date")
    ] = None,
    state_dir: options.StateDir = None,
    precision: options.PrecisionChoice = None,
    backend: options.Backend = "auto",
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Classify a flight's frames, journal the alerts and publish them."""
    frames = open_source(source)
    classifier = Classifier.load(model, backend, threads, precision)
    pipeline = Pipeline(
        classifier,
        broker=broker,
        vehicle=vehicle,
        incident=incident,
        state_dir=state_dir,
        on_alert=lambda alert: output.alert(alert, as_json),
    )
    output.note(
        f"Vehicle {pipeline.vehicle}: {classifier.precision.upper()} on {classifier.backend}, "
        f"journal {pipeline.journal.path}"
    )
    summary = pipeline.summary
    try:
        with pipeline:
            pipeline.run(frames)
    finally:
        output.note(
            f"{output.counted(summary.frames, 'frame')}, {summary.unreadable} unreadable, "
            f"{output.counted(summary.alerts, 'alert')} "
            f"({summary.alerts_without_position} without a position)"
        )
        if summary.unsent:
            output.note(
                f"{output.counted(summary.unsent, 'alert')} unsent and kept in the journal, for "
                "`rubblescope flush` or the next run with a broker"
            )
    raise typer.Exit(1 if summary.unreadable or (broker and summary.unsent) else 0)
