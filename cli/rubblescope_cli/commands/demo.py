"""`rubblescope demo`."""

import tempfile
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from rubblescope import Classifier, subscribe
from rubblescope_cli import options, output

_DELIVERY_TIMEOUT_S = 10


def demo(
    seed: Annotated[int, typer.Option(min=0, help="Draws another town.")] = 0,
    out: Annotated[
        Path | None, typer.Option(help="Keep the flight's video and log in this folder.")
    ] = None,
    model: Annotated[
        Path | None, typer.Option(help="A bundle.", show_default="the demo model")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Fly over a synthetic town, and print the alerts that reach the base."""
    import rubblescope_sim as sim
    from rubblescope_cli.simulated_run import describe, fly
    from rubblescope_station import embedded_broker

    output.note("SYNTHETIC DEMO: a drawn town, flown through the real pipeline and a local broker")
    classifier = Classifier.load(model or sim.DEMO_BUNDLE)
    with (
        tempfile.TemporaryDirectory() as scratch,
        embedded_broker() as broker,
        subscribe(broker, timeout_s=_DELIVERY_TIMEOUT_S) as alerts,
    ):
        town, recording = sim.draw_town(seed), sim.Recording(out or Path(scratch))
        plan = sim.Plan(size_px=(768, 432), frames_per_s=3)
        recording.write(town, sim.Flight(town.size_m, plan, sim.Noise(), seed))
        sent = fly(recording, classifier, broker)
        received = list(islice(alerts, len(sent)))
        truth = recording.read_truth()
    for alert in received:
        output.alert(alert, as_json)
    output.note(describe(sim.score(received, truth)))
    raise typer.Exit(0 if 0 < len(received) == len(sent) else 1)
