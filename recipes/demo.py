"""Trains simulator/rubblescope_sim/demo.rsb, which knows the drawn town and nothing else."""

import tempfile
from pathlib import Path

import cv2
import numpy as np

from rubblescope.bundle import PROBE_INPUTS, SEEN_IMAGES, Bundle, probe_outputs
from rubblescope_export import export_bundle
from rubblescope_export.bundle_writing import write_bundle
from rubblescope_sim import DEMO_BUNDLE, World, draw_town
from rubblescope_sim.rendering import BEYOND
from rubblescope_trainer.planning import plan_run
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.training import train

# Far from the seeds that the demo and the tests fly over.
SEEDS = range(1_000_000, 1_000_012)
RECIPE = Recipe(init="scratch", input_size=96, epochs=14, max_features=32)
NOTICE = "This is the demo model. It was trained on drawings, and is useless on real images."
GRAPH = "int8-cpu.onnx"


def draw_views(folder: Path) -> None:
    """A folder per class, of squares about a tile wide, turned at random, and of wider views."""
    for seed in SEEDS:
        town, random = draw_town(seed, sites=3), np.random.default_rng(seed)
        middles = np.array([site[1:] for site in town.sites])
        near = np.repeat(middles, 12, axis=0) + random.uniform(-9, 9, (36, 2))
        around = np.repeat(middles, 12, axis=0) + random.uniform(-40, 40, (36, 2))
        anywhere = random.uniform(0, town.size_m, (36, 2))
        for index, middle in enumerate(np.vstack([near, around, anywhere])):
            side_m = random.uniform(24, 38) if index < 96 else random.uniform(50, 100)
            distances_m = np.linalg.norm(middles - middle, axis=1)
            if distances_m.min() < 13 and side_m < 40:
                label = town.sites[distances_m.argmin()].label
            elif distances_m.min() > 0.8 * side_m:
                label = "normal"
            else:
                continue
            path = folder / label / f"{seed}-{index}.jpg"
            path.parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(str(path), square(town, middle, side_m, random.uniform(0, 360)))


def square(town: World, middle_m: np.ndarray, side_m: float, turn_deg: float) -> np.ndarray:
    centre = np.array([middle_m[0], town.size_m[1] - middle_m[1]]) * town.px_per_m
    side = round(side_m * town.px_per_m)
    turn = cv2.getRotationMatrix2D(centre, turn_deg, 1)
    turn[:, 2] += side / 2 - centre
    return cv2.warpAffine(town.pixels, turn, (side, side), borderValue=BEYOND)


def keep_int8(bundle: Bundle, out: Path) -> None:
    """The demo needs one graph, which keeps the wheel small."""
    manifest = bundle.manifest.model_copy(update={"graphs": {GRAPH: bundle.manifest.graphs[GRAPH]}})
    members = (GRAPH, PROBE_INPUTS, probe_outputs(GRAPH), SEEN_IMAGES)
    write_bundle(out, manifest, {name: bundle.read(name) for name in members})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        data, run = Path(scratch, "data"), Path(scratch, "run")
        draw_views(data)
        train(plan_run(data, RECIPE), run)
        keep_int8(export_bundle(run, run / "full.rsb", notice=NOTICE), DEMO_BUNDLE)
