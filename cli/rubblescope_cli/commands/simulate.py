"""`rubblescope simulate`."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

from typer import Option

from rubblescope import Alert, Classifier, UsageError
from rubblescope.errors import cause_of
from rubblescope_cli import options, output


def simulate(
    out: Annotated[
        Path | None, Option(help="Keep the video, log, settings and truth in this folder.")
    ] = None,
    images: Annotated[
        Path | None,
        Option(help="Tile the world from a folder per class.", show_default="a drawn town"),
    ] = None,
    sites: Annotated[int, Option(min=0, max=400, help="How many damage sites.")] = 9,
    height: Annotated[float, Option(min=30, max=500, help="Metres above take-off.")] = 60,
    pitch: Annotated[float, Option(min=-90, max=-20, help="-90 is straight down.")] = -90,
    noisy: Annotated[
        bool, Option("--noisy", help="Realistic sensor errors, and hills that nothing models.")
    ] = False,
    seed: Annotated[int, Option(min=0, help="Makes another world.")] = 0,
    model: Annotated[
        Path | None,
        Option(help="A bundle.", show_default="the demo model, or with --images the starter"),
    ] = None,
    score: Annotated[
        Path | None,
        Option(help="Only score these alerts, from `run --json`, against the flight in --out."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Render a survey flight with known damage, run it, and score the alerts."""
    import rubblescope_sim as sim
    from rubblescope_cli.simulated_run import describe, fly

    if score and not out:
        raise UsageError("--score needs --out, the folder of the flight")
    with TemporaryDirectory() as scratch:
        recording = sim.Recording(out or Path(scratch))
        if score:
            alerts = _read_alerts(score)
        else:
            classifier = Classifier.load(model or (None if images else sim.DEMO_BUNDLE))
            damage = classifier.bundle.manifest.alert_classes
            world = (
                sim.tile_world(images, damage, seed, sites)
                if images
                else sim.draw_town(seed, sites)
            )
            noise = sim.REALISTIC if noisy else sim.Noise()
            flight = sim.Flight(world.size_m, sim.Plan(height, pitch), noise, seed)
            output.note(f"Rendering {flight.duration_s:.0f} s of synthetic flight")
            recording.write(world, flight)
            alerts = fly(recording, classifier)
        result = sim.score(alerts, recording.read_truth())
    if as_json:
        output.json_line(asdict(result) | {"synthetic": True})
    else:
        output.line(describe(result))


def _read_alerts(path: Path) -> list[Alert]:
    alerts = []
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                alerts += [Alert.from_geojson(line.strip())] if line.strip() else []
            except ValueError as error:
                raise UsageError(
                    f"{path}, line {number}: not an alert: {cause_of(error)}"
                ) from error
    return alerts
