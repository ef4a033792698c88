"""`Classifier.classify` beside Ultralytics' `predict` with YOLO26n-cls on ONNX Runtime.

Both get the same BGR frames in memory, in one process, on the same cores, with default settings.
They take turns in rounds, so that a change in the machine's load hits both.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from importlib.metadata import version

import cv2
import numpy as np

from rubblescope import Classifier
from rubblescope_sim import draw_town

TARGET_RATIO = 4.0
TARGET_SIZE = (1920, 1080)
SIZES = [(640, 480), TARGET_SIZE, (3840, 2160)]
# More frames than the processor's cache holds, as from a camera.
FRAMES = 16
ROUNDS = 10
# ONNX Runtime's threads spin for a while after a run, and would slow the other side's turn.
SETTLE_S = 0.3

Subject = Callable[[np.ndarray], object]


def load_peer(folder: str) -> Subject:
    """YOLO26n-cls with random weights, which are as fast as trained ones."""
    os.environ.update(YOLO_AUTOINSTALL="false", YOLO_OFFLINE="true", YOLO_CONFIG_DIR=folder)
    os.chdir(folder)  # it exports into the working folder
    with redirect_stdout(sys.stderr):
        from ultralytics import YOLO, settings

        settings.update(sync=False)
        exported = YOLO("yolo26n-cls.yaml").export(format="onnx", imgsz=224)
        model = YOLO(exported, task="classify")
    return lambda frame: model.predict(frame, imgsz=224, device="cpu", verbose=False)


def time_in_turns(subjects: list[Subject], frames: list[np.ndarray]) -> list[list[float]]:
    """Each subject's milliseconds per frame."""
    times: list[list[float]] = [[] for _ in subjects]
    for _ in range(ROUNDS):
        for subject, taken in zip(subjects, times, strict=True):
            time.sleep(SETTLE_S)
            for frame in frames[-4:]:
                subject(frame)
            for frame in frames:
                start = time.perf_counter()
                subject(frame)
                taken.append((time.perf_counter() - start) * 1000)
    return times


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="a bundle; by default the starter")
    classifier = Classifier.load(parser.parse_args().model)
    town = draw_town().pixels
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        subjects = [classifier.classify, load_peer(folder)]
        libraries = ", ".join(f"{name} {version(name)}" for name in ("onnxruntime", "ultralytics"))
        print(f"{os.cpu_count()} cores, {libraries}, OpenCV {cv2.__version__}")
        print(
            "| Frame | Rubblescope, ms (p50 / p95) | Ultralytics, ms (p50 / p95) | Ratio of p50 |"
        )
        print("|---|---|---|---|")
        for size in SIZES:
            frames = [cv2.resize(town[30 * i :, 40 * i :], size) for i in range(FRAMES)]
            ours, theirs = times = time_in_turns(subjects, frames)
            ratios[size] = statistics.median(theirs) / statistics.median(ours)
            cells = " | ".join("{:.2f} / {:.2f}".format(*np.percentile(t, (50, 95))) for t in times)
            print(f"| {size[0]}x{size[1]} | {cells} | {ratios[size]:.1f} |")
    met = ratios[TARGET_SIZE] >= TARGET_RATIO
    print(f"Target, {TARGET_RATIO:g} times as fast at 1080p: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
