"""How far from the truth pixels are placed: on simulated flights, and on two real ones."""

import argparse
import itertools
import json
import math
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import rasterio
from pyproj import Transformer

from rubblescope.geodesy import Place
from rubblescope_edge import Frame, Lens, Locator, Settings, open_source, read_log
from rubblescope_sim import REALISTIC, Flight, Noise, Plan
from rubblescope_sim.autopilot import write_tlog
from rubblescope_sim.earth import to_metres

WORLD_M = (600, 600)
WRONG_YAW = range(24, 30)
NEIGHBOURS_M = 30


def simulated(pitch_deg: float, noise: Noise, flights: int) -> Iterator[tuple[float, float]]:
    """The error and the stated uncertainty of random pixels at random times, through the tlog."""
    plan, locator = Plan(pitch_deg=pitch_deg, speed_m_s=10), Locator()
    blank, lens = np.zeros((*plan.size_px[::-1], 3), np.uint8), Lens.from_hfov(plan.hfov_deg)
    for seed in range(flights):
        flight, random = Flight(WORLD_M, plan, noise, seed), np.random.default_rng(seed)
        flight.duration_s = 100
        with tempfile.TemporaryDirectory() as scratch:
            write_tlog(flight, Path(scratch, "flight.tlog"))
            log = read_log(Path(scratch, "flight.tlog"))
        for time_s in random.uniform(0, flight.duration_s, 50):
            pose = log.pose_at(log.start_s + time_s, Settings().errors.timing_s)
            pixel = random.uniform(0, plan.size_px)
            found = locator.view(Frame(blank, pose, lens=lens)).locate(*pixel)
            truth = flight.ground_seen(time_s, pixel[None])[0]
            yield math.dist(to_metres(found.lat, found.lon), truth), found.uncertainty_m


def brighton(folder: Path) -> Iterator[float]:
    """How far apart the two places of each matched feature are, for photos within 30 m."""
    sift, matcher, photos = cv2.SIFT.create(1500), cv2.BFMatcher(), []
    for frame in open_source(folder):
        if int(frame.name[4:8]) not in WRONG_YAW:
            photos.append((Locator().view(frame), *sift.detectAndCompute(frame.pixels, None)))
    for (one, keys, marks), (other, other_keys, other_marks) in itertools.combinations(photos, 2):
        if one.pose.place.distance_m(other.pose.place) > NEIGHBOURS_M:
            continue
        nearest = matcher.knnMatch(marks, other_marks, 2)
        good = [best for best, second in nearest if best.distance < 0.7 * second.distance]
        for match in good:
            here = one.locate(*keys[match.queryIdx].pt)
            yield here.place.distance_m(other.locate(*other_keys[match.trainIdx].pt).place)


def p4rtk(folder: Path, terrain: bool = True) -> Iterator[tuple[float, float]]:
    """Points of the surface model go into each photo by its solved pose, and back by its XMP."""
    [solution] = json.loads((folder / "reconstruction.json").read_text())
    [camera] = solution["cameras"].values()
    with rasterio.open(folder / "dsm.tif") as model:
        heights, transform, crs = model.read(1), model.transform, model.crs
    rows, columns = np.nonzero(np.isfinite(heights))
    ground = np.column_stack([*(transform * (columns + 0.5, rows + 0.5)), heights[rows, columns]])
    to_degrees = Transformer.from_crs(crs, "EPSG:4326")
    settings = {"terrain": folder / "dsm.tif", "terrain_datum": "ellipsoid"} if terrain else {}
    locator = Locator(Settings(ground=settings))
    for line in (folder / "odm_xyz_opk.csv").read_text().splitlines()[1:]:
        name, *numbers = line.split()[:7]
        [frame] = open_source(folder / f"{name.strip(chr(39))}.tif")
        view = locator.view(frame)
        pixels, ranges_m = _solved_pixels(ground, np.array(numbers, float), camera)
        for pixel in itertools.product(range(50, view.width, 90), range(50, view.height, 90)):
            near = np.flatnonzero((np.abs(pixels - pixel) < 4).all(1))
            if len(near):
                seen = near[ranges_m[near].argmin()]  # the rest may be hidden behind it
                found = view.locate(*pixels[seen])
                truth = Place(*to_degrees.transform(*ground[seen, :2]))
                yield found.place.distance_m(truth), found.uncertainty_m


def _solved_pixels(
    ground: np.ndarray, pose: np.ndarray, camera: dict
) -> tuple[np.ndarray, np.ndarray]:
    omega, phi, kappa = (cv2.Rodrigues(axis)[0] for axis in np.diag(np.radians(pose[3:])))
    seen = (ground - pose[:3]) @ omega @ phi @ kappa * (1, -1, -1)
    width, height = camera["width"], camera["height"]
    matrix = np.diag([camera["focal_x"] * width, camera["focal_y"] * width, 1])
    matrix[:2, 2] = width / 2 + camera["c_x"] * width, height / 2 + camera["c_y"] * width
    distortion = np.array([camera[name] for name in ("k1", "k2", "p1", "p2", "k3")])
    pixels = cv2.projectPoints(seen, np.zeros(3), np.zeros(3), matrix, distortion)[0][:, 0]
    pixels[np.hypot(*seen[:, :2].T) > 1.25 * seen[:, 2]] = np.nan  # where the lens model folds back
    return pixels, np.linalg.norm(seen, axis=1)


def _row(name: str, results: Iterator[tuple[float, float]]) -> None:
    errors_m, stated_m = np.array(list(results)).T
    figures = (np.median(errors_m), errors_m.max(), np.median(stated_m))
    held = f"{np.mean(errors_m <= stated_m):.1%}"
    print(
        f"| {name} | {len(errors_m)} | {' | '.join(f'{m:.2f}' for m in figures)} | {held} |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("flights", type=Path, help="the folder with brighton/ and p4rtk/")
    folder = parser.parse_args().flights
    print(
        "| Case | Points | Median error | Largest | Median uncertainty | Held |\n"
        + "|---" * 6
        + "|"
    )
    for pitch_deg in (-90, -45):
        _row(f"Synthetic, exact, pitch {pitch_deg}", simulated(pitch_deg, Noise(), 10))
        _row(f"Synthetic, noisy, pitch {pitch_deg}", simulated(pitch_deg, REALISTIC, 100))
    _row("P4 RTK, with its surface model", p4rtk(folder / "p4rtk"))
    _row("P4 RTK, without", p4rtk(folder / "p4rtk", terrain=False))
    gaps_m = list(brighton(folder / "brighton"))
    print(f"Brighton: {len(gaps_m)} matches, a median of {np.median(gaps_m):.2f} m apart")


if __name__ == "__main__":
    main()
