"""What speed costs: each graph against FP32, and the dense graph against crops."""

import itertools

import numpy as np
from sklearn.metrics import f1_score

from field_model import paste, read_inputs
from rubblescope import Bundle, Classifier
from rubblescope.backends import BACKENDS, Program
from rubblescope.manifest import FP16, FP32, INT8_CPU, INT8_TRT
from rubblescope.resize import resize
from rubblescope.results import alert_label
from rubblescope.tiling import Box, Grid
from rubblescope_export.gate import LiteralBackend

TARGET_AGREEMENT, TARGET_F1_LOSS, TARGET_RECALL_LOSS = 0.98, 0.005, 0.01
RUNS = [
    (FP32, "onnxruntime"),
    (FP16, "onnxruntime"),
    (INT8_CPU, "onnxruntime"),
    (INT8_CPU, "openvino"),
    (INT8_TRT, "onnxruntime, in floats"),
]


def graphs(bundle: Bundle, images: dict[str, list]) -> None:
    size, classes = bundle.manifest.input_size, bundle.manifest.classes
    pixels = [resize(image, size)[np.newaxis] for some in images.values() for image in some]
    labels = [classes.index(name) for name in images for _ in images[name]]
    print("| Graph | Run by | FP32's top class | Macro-F1 |\n|---|---|---|---|")
    reference = None
    for member, name in RUNS:
        program = Program.for_images(bundle.read(member), size)
        backend = BACKENDS.get(name, LiteralBackend)(program, None)
        guesses = np.array([backend.run(image)[0].argmax() for image in pixels])
        reference = guesses if reference is None else reference
        f1 = f1_score(labels, guesses, average="macro")
        print(f"| {member} | {name} | {np.mean(guesses == reference):.1%} | {f1:.4f} |", flush=True)
    print(f"Targets for INT8: {TARGET_AGREEMENT:.0%}, and at most {TARGET_F1_LOSS} lost")


def tile_alerts(classifier: Classifier, photo: np.ndarray, place: Box | None = None) -> list:
    """By the dense graph and by crops, for the tiles that are at least half within `place`."""
    is_within = np.ones(photo.shape[:2], bool) if place is None else np.zeros(photo.shape[:2], bool)
    if place:
        place.cut(is_within)[:] = True
    slots, alerts = Grid(Box(0, 0, *photo.shape[1::-1]), 8, 6).slots(), []
    for slot, tile in zip(slots, classifier.scan(photo), strict=True):
        if slot.box.cut(is_within).mean() >= 0.5:
            scores = classifier.classify(slot.box.cut(photo)).scores
            alerts.append((tile.alert, alert_label(scores, classifier.thresholds) is not None))
    return alerts


def tiles(classifier: Classifier, damage: list, places: dict[str, list]) -> None:
    random = np.random.default_rng(0)
    large = [photo for some in places.values() for photo in some if min(photo.shape[:2]) > 512]
    found = {"Pasted damage": []}
    for image, photo in zip(damage, itertools.cycle(large)):
        about_a_tile = resize(image, round(photo.shape[1] / 4))
        found["Pasted damage"] += tile_alerts(classifier, *paste(about_a_tile, photo, random))
    for name, photos in places.items():
        found[name] = [pair for photo in photos for pair in tile_alerts(classifier, photo)]
    print("| Tiles, 8 by 6 | Count | Alerts, dense | Alerts, crops |\n|---|---|---|---|")
    for name, pairs in found.items():
        print("| {} | {} | {:.1%} | {:.1%} |".format(name, len(pairs), *np.mean(pairs, axis=0)))
    print(f"Target: the dense graph's recall within {TARGET_RECALL_LOSS:.0%}")


def main() -> None:
    _, classifier, images, photos = read_inputs(__doc__)
    graphs(classifier.bundle, images)
    tiles(classifier, [image for name in classifier.thresholds for image in images[name]], photos)


if __name__ == "__main__":
    main()
