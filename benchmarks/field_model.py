"""A bundle's figures for flight: false alarms on ordinary ground, recall, and spoiled images."""

import argparse
import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import f1_score

from rubblescope import Classifier, read_image
from rubblescope.images import list_images
from rubblescope.tiling import Box
from rubblescope_edge import Pipeline

SPOILERS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "as they are": lambda image: image,
    "motion blur of 9 px": lambda image: cv2.blur(image, (9, 1)),
    "JPEG quality 30": lambda image: cv2.imdecode(
        cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 30])[1], cv2.IMREAD_COLOR
    ),
    "40% darker": lambda image: cv2.convertScaleAbs(image, alpha=0.6),
    "40% brighter": lambda image: cv2.convertScaleAbs(image, alpha=1.4),
}


def read_all(folder: Path) -> list[np.ndarray]:
    return [read_image(path) for path in list_images(folder)]


def tiles_4_by_3(photo: np.ndarray) -> list[Box]:
    height, width = photo.shape[:2]
    return [
        Box(x * width // 4, y * height // 3, (x + 1) * width // 4, (y + 1) * height // 3)
        for y, x in itertools.product(range(3), range(4))
    ]


def paste(image: np.ndarray, original: np.ndarray, random: np.random.Generator) -> tuple:
    """A copy of the photo with the image at a random place, and that place."""
    photo, size = original.copy(), np.array(image.shape[1::-1])
    corner = random.integers(photo.shape[1::-1] - size + 1)
    place = Box(*corner, *corner + size)
    place.cut(photo)[:] = image
    return photo, place


def pasted_alerts(classifier: Classifier, images: list, photos: list) -> list[bool]:
    """Each image goes, at its own size, to a random place in a photo. A tile on it must alert."""
    random, alerts = np.random.default_rng(0), []
    for image, original in zip(images, itertools.cycle(photos)):
        photo, place = paste(image, original, random)
        touched = (box for box in tiles_4_by_3(photo) if box.overlaps(place))
        alerts.append(any(classifier.classify(box.cut(photo)).alert for box in touched))
    return alerts


def row(name: str, alerts: list[bool]) -> None:
    print(f"| {name} | {sum(alerts)} of {len(alerts)} ({np.mean(alerts):.1%}) |", flush=True)


def read_inputs(description: str) -> tuple[argparse.Namespace, Classifier, dict, dict]:
    """The command line, its model, AIDER's images by class, and undamaged photos by place."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="holds aider/, undamaged/, flights/ and ludian/")
    parser.add_argument("--split", default="val", choices=("val", "test"), help="choose on val")
    parser.add_argument("--model", help="a bundle; by default the starter")
    arguments = parser.parse_args()
    data, split, classifier = arguments.data, arguments.split, Classifier.load(arguments.model)
    images = {name: read_all(data / "aider" / split / name) for name in classifier.classes}
    places = sorted((data / "undamaged" / split).iterdir())
    places += [data / "flights/brighton"] * (split == "test")
    return arguments, classifier, images, {place.name: read_all(place) for place in places}


def main() -> None:
    arguments, classifier, images, photos = read_inputs(__doc__)
    data, split = arguments.data, arguments.split
    labels = [name for name in images for _ in images[name]]

    def alerts(some: list[np.ndarray]) -> list[bool]:
        return [classifier.classify(image).alert for image in some]

    print("| Figure | Measured |\n|---|---|")
    for name, spoil in SPOILERS.items():
        guesses = [classifier.classify(spoil(i)).label for some in images.values() for i in some]
        print(f"| Macro-F1, {name} | {f1_score(labels, guesses, average='macro'):.3f} |")
    damage = [image for name in classifier.thresholds for image in images[name]]
    row("Damage images that alert", alerts(damage))
    row("Collapsed buildings that alert", alerts(images["collapsed_building"]))
    row("Normal images that alert", alerts(images["normal"]))
    for name, some in photos.items():
        row(f"Tiles of {name}", alerts([box.cut(p) for p in some for box in tiles_4_by_3(p)]))
    large = [photo for some in photos.values() for photo in some if min(photo.shape[:2]) > 512]
    row("Damage pasted into those photos", pasted_alerts(classifier, damage, large))
    row("Normal images pasted likewise", pasted_alerts(classifier, images["normal"], large))
    if split == "val":
        return
    for grade in ("collapsed", "intact"):
        row(f"Ludian, {grade}", alerts(read_all(data / "ludian" / grade)))
    for flight in (data / "flights/brighton", *sorted((data / "flights/video").glob("aphill*"))):
        with tempfile.TemporaryDirectory() as state, Pipeline(classifier, state_dir=state) as run:
            print(f"| Sites from `run` on {flight.name} | {run.run(flight).sites} |")


if __name__ == "__main__":
    main()
