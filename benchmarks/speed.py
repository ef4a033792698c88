"""The starter beside its rivals. Each ratio comes from one run, on the same threads."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import cv2
import numpy as np

import peer
from rubblescope import Classifier
from rubblescope.resize import resize
from rubblescope.tiling import Box, Grid
from rubblescope_sim import draw_town
from timing import time_in_turns, verdict

TARGETS = {"model": 2, "1920x1080": 7, "dense": 3, "folder": 3}
FRAME_SIZES = [(640, 480), (1920, 1080), (3840, 2160)]
CPU_BACKENDS = ("onnxruntime", "openvino")
PHOTOS = 100


def draw_frames(size: tuple[int, int], count: int = 16) -> list[np.ndarray]:
    """More than the processor's cache holds, as from a camera."""
    town = draw_town().pixels
    return [cv2.resize(town[30 * i :, 40 * i :], size) for i in range(count)]


def model(bundle: Path | None, yolo: Path) -> bool:
    ours = {name: Classifier.load(bundle, name, threads=1) for name in CPU_BACKENDS}
    size = ours["openvino"].bundle.manifest.input_size
    images = [frame[np.newaxis] for frame in draw_frames((size, size))]
    theirs = peer.bare_models(yolo)
    times = time_in_turns({name: c.probabilities for name, c in ours.items()} | theirs, images)
    best, their_best = (min(map(times.get, side)) for side in (ours, theirs))
    return verdict("The model alone, on one thread", their_best / best, TARGETS["model"])


def frames(bundle: Path | None, yolo: Path) -> bool:
    auto, plain = (Classifier.load(bundle, name) for name in ("auto", "onnxruntime"))
    chosen = f"auto ({auto.backend})"
    subjects = {chosen: auto.classify, "plain": plain.classify, "predict": peer.predictor(yolo)}
    met = True
    for size in FRAME_SIZES:
        name, times = "{}x{}".format(*size), time_in_turns(subjects, draw_frames(size))
        met &= verdict(f"{name} to a result", times["predict"] / times[chosen], TARGETS.get(name))
        verdict(f"{name} with the plain install", times["predict"] / times["plain"])
    return met


def as_crops(classifier: Classifier, frame: np.ndarray) -> list[dict[str, float]]:
    """The tiles of `Classifier.scan`, as one batch."""
    slots = Grid(Box(0, 0, *frame.shape[1::-1]), 8, 6).slots()
    size = classifier.bundle.manifest.input_size
    return classifier.scores(np.stack([resize(slot.box.cut(frame), size) for slot in slots]))


def dense(bundle: Path | None, _: Path) -> bool:
    classifier = Classifier.load(bundle)
    subjects = {"dense": classifier.scan, "crops": lambda frame: as_crops(classifier, frame)}
    times = time_in_turns(subjects, draw_frames((1920, 1080), 6))
    return verdict("8 by 6 tiles of 1080p", times["crops"] / times["dense"], TARGETS["dense"])


def folder(bundle: Path | None, yolo: Path) -> bool:
    """Grain brings the synthetic photos to a real one's size, which is what decoding costs."""
    photos = yolo.with_name("photos")
    photos.mkdir()
    grain = np.random.default_rng(0).integers(0, 12, (3000, 4000, 1), np.uint8).repeat(3, 2)
    jpegs = [cv2.imencode(".jpg", cv2.add(f, grain))[1] for f in draw_frames((4000, 3000), 4)]
    for number in range(PHOTOS):
        (photos / f"{number}.jpg").write_bytes(jpegs[number % len(jpegs)].tobytes())
    print(f"  {PHOTOS} photos of {np.mean([len(jpeg) for jpeg in jpegs]) / 1e6:.1f} MB")
    scripts = Path(sys.executable).parent
    ours = [scripts / "rubblescope", "classify", *(["--model", bundle] if bundle else [])]
    theirs = [scripts / "yolo", "classify", "predict", f"model={yolo}", "imgsz=224", "save=False"]

    def seconds(command: list) -> float:
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start

    one, all_ = (
        np.median([[seconds([*ours, s]), seconds([*theirs, f"source={s}"])] for _ in range(2)], 0)
        for s in (photos / "0.jpg", photos)
    )
    print("  One photo: {:.2f} s and {:.2f} s. All: {:.2f} s and {:.2f} s".format(*one, *all_))
    verdict("Each further photo", (all_ - one)[1] / (all_ - one)[0])
    return verdict("A folder of 12-megapixel JPEGs", all_[1] / all_[0], TARGETS["folder"])


def main() -> int:
    parts = {part.__name__: part for part in (model, frames, dense, folder)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=lambda text: Path(text).resolve(), help="a bundle")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    libraries = ", ".join(f"{name} {version(name)}" for name in (*CPU_BACKENDS, "ultralytics"))
    print(f"{os.cpu_count()} cores, {libraries}, OpenCV {cv2.__version__}. Times are p50 / p95.")
    with tempfile.TemporaryDirectory() as scratch:
        yolo = peer.export(Path(scratch))
        met = [parts[name](arguments.model, yolo) for name in arguments.parts]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
