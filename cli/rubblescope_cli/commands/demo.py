"""`rubblescope demo`."""

import tempfile
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from rubblescope import Classifier, subscribe
from rubblescope_cli import options, output
from rubblescope_edge import Pipeline
from rubblescope_sim import DEMO_BUNDLE, draw_town, fly_survey

_DELIVERY_TIMEOUT_S = 10


def demo(
    seed: Annotated[int, typer.Option(min=0, help="Draws another town.")] = 0,
    photos: Annotated[
        Path | None, typer.Option(help="Keep the flight's photos in this folder.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="A bundle.", show_default="the demo model")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Fly over a synthetic town, and print the alerts that reach the base."""
    from rubblescope_station import embedded_broker

    output.note("SYNTHETIC DEMO: a drawn town, flown through the real pipeline and a local broker")
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_broker() as broker,
        subscribe(broker, timeout_s=_DELIVERY_TIMEOUT_S) as alerts,
    ):
        folder = photos or Path(scratch, "photos")
        survey = fly_survey(draw_town(seed), folder)
        with Pipeline(
            Classifier.load(model or DEMO_BUNDLE),
            broker=broker,
            vehicle="demo",
            incident="synthetic",
            state_dir=scratch,
        ) as pipeline:
            for photo in survey:
                pipeline.run(photo.path)
        received = list(islice(alerts, pipeline.summary.alerts))
    for alert in received:
        output.alert(alert, as_json)
    drawn = {(photo.path.name, photo.damage) for photo in survey if photo.damage}
    right = sum((alert.source, alert.label) in drawn for alert in received)
    output.note(
        f"{len(survey)} synthetic photos: found {right} of {len(drawn)} drawn damage sites, with "
        f"{output.counted(len(received) - right, 'wrong alert')}"
    )
    raise typer.Exit(0 if 0 < len(received) == pipeline.summary.alerts else 1)
