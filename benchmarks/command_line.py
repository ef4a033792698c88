"""Time and peak memory of whole commands, start-up included, on small and large inputs."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from rubblescope_sim import draw_town, save_geotagged

RUNS = 3


def measure(name: str, *arguments: object) -> None:
    """Print a table row for the median run of a command. Peak memory is as GNU time gives it."""
    command = ["time", "-f", "%M", sys.executable, "-m", "rubblescope_cli", *map(str, arguments)]
    results = []
    for _ in range(RUNS):
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, check=True)
        results.append((time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024))
    seconds, megabytes = sorted(results)[RUNS // 2]
    print(f"| {name} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


def main(folder: Path) -> None:
    town = draw_town()
    fire = town.block(*next(block for block, kind in town.damage.items() if kind == "fire"))
    state = ["--state-dir", folder / "state"]
    print("| Command | Seconds | Peak MB |\n|---|---|---|")
    for width, height, count in ((640, 480, 100), (640, 480, 1000), (4000, 3000, 20)):
        photos = folder / f"{width}-{count}"
        photos.mkdir()
        save_geotagged(cv2.resize(fire, (width, height)), photos / "0.jpg", 30, -40)
        for index in range(1, count):
            os.link(photos / "0.jpg", photos / f"{index}.jpg")
        if count == 100:
            measure(f"`classify`, one {width}x{height} photo", "classify", photos / "0.jpg")
        measure(f"`run`, {count} photos of {width}x{height}, each of a fire", "run", photos, *state)
    clip = folder / "clip.mp4"
    video = cv2.VideoWriter(str(clip), cv2.VideoWriter_fourcc(*"mp4v"), 30, (1920, 1080))
    for index in range(300):
        video.write(town.pixels[index : index + 1080, 2 * index : 2 * index + 1920])
    video.release()
    measure("`run`, 300 frames of 1080p MPEG-4 video", "run", clip, *state)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
