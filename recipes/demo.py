"""Trains simulator/rubblescope_sim/demo.rsb, which knows the drawn town and nothing else."""

import tempfile
from pathlib import Path

import cv2

from rubblescope.bundle import PROBE_INPUTS, SEEN_IMAGES, Bundle, probe_outputs
from rubblescope_export import export_bundle
from rubblescope_export.bundle_writing import write_bundle
from rubblescope_sim import DEMO_BUNDLE, draw_town
from rubblescope_trainer.planning import plan_run
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.training import train

# Far from the seeds that the demo and the tests fly over.
SEEDS = range(1_000_000, 1_000_040)
RECIPE = Recipe(init="scratch", input_size=96, epochs=25, max_features=32)
NOTICE = "This is the demo model. It was trained on drawings, and is useless on real images."
GRAPH = "int8-cpu.onnx"


def draw_blocks(folder: Path) -> None:
    """A folder per class, of single blocks."""
    for seed in SEEDS:
        town = draw_town(seed, columns=2, rows=2)
        for column, row in ((0, 0), (0, 1), (1, 0), (1, 1)):
            path = folder / town.damage.get((column, row), "normal") / f"{seed}-{column}{row}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), town.block(column, row))


def keep_int8(bundle: Bundle, out: Path) -> None:
    """The demo needs one graph, which keeps the wheel small."""
    manifest = bundle.manifest.model_copy(update={"graphs": {GRAPH: bundle.manifest.graphs[GRAPH]}})
    members = (GRAPH, PROBE_INPUTS, probe_outputs(GRAPH), SEEN_IMAGES)
    write_bundle(out, manifest, {name: bundle.read(name) for name in members})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        data, run = Path(scratch, "data"), Path(scratch, "run")
        draw_blocks(data)
        train(plan_run(data, RECIPE), run)
        keep_int8(export_bundle(run, run / "full.rsb", notice=NOTICE), DEMO_BUNDLE)
