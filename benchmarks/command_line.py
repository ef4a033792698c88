"""Time and peak memory of whole commands, start-up included, on small and large inputs."""

import os
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path

import cv2

from rubblescope_sim import Flight, Noise, Plan, Recording, draw_town
from rubblescope_sim.autopilot import write_tlog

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


def write_logs(folder: Path, minutes: int) -> tuple[Path, Path]:
    """A tlog at 10 Hz, and subtitles for video at 30 frames a second."""
    flight, tlog, srt = Flight((60, 1e6), Plan(), Noise()), folder / "a.tlog", folder / "a.srt"
    flight.duration_s = 60 * minutes
    write_tlog(flight, tlog)
    cue = (
        "{0}\n{1:%X},{2:03} --> 00:00:00,000\n[latitude: {3:.6f}] [longitude: 7.0] [rel_alt: 60]\n"
    )
    times = (datetime.min + timedelta(seconds=i / 30) for i in range(1800 * minutes))
    cues = (cue.format(i, t, t.microsecond // 1000, 46 + i / 4e5) for i, t in enumerate(times))
    srt.write_text("\n".join(cues))
    return tlog, srt


def main(folder: Path) -> None:
    town = draw_town()
    print("| Command | Seconds | Peak MB |\n|---|---|---|")
    for width, height, count in ((640, 480, 10), (640, 480, 100), (4000, 3000, 10)):
        photos = folder / f"{width}-{count}"
        photos.mkdir()
        cv2.imwrite(str(photos / "0.jpg"), cv2.resize(town.pixels[:480, :640], (width, height)))
        for index in range(1, count):
            os.link(photos / "0.jpg", photos / f"{index}.jpg")
        if count == 100:
            measure(f"`classify`, one {width}x{height} photo", "classify", photos / "0.jpg")
        measure(f"`run`, {count} photos of {width}x{height}, without a pose", "run", photos)
    flight = Flight(town.size_m, Plan(size_px=(1920, 1080), frames_per_s=30), Noise())
    flight.duration_s, recording = 10, Recording(folder / "flight")
    recording.write(town, flight)
    measure(
        "`run`, 10 s of 1080p30 with its tlog",
        "run",
        recording.video,
        "--config",
        recording.settings,
    )
    for minutes in (3, 30):
        for log in write_logs(folder, minutes):
            measure(f"`track`, {minutes} minutes of {log.suffix}", "track", log, "--json")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["RUBBLESCOPE_STATE_DIR"] = scratch
        main(Path(scratch))
