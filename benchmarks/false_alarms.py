"""How often a bundle alerts over places where nothing is wrong: whole photos, and their tiles."""

import argparse
from pathlib import Path

from rubblescope import Classifier, read_image
from rubblescope.images import find_photos


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, help="photos of undamaged places")
    parser.add_argument("--model", help="a bundle; by default the starter")
    arguments = parser.parse_args()
    classifier = Classifier.load(arguments.model)
    print("| Folder | Photos that alert | Tiles that alert |\n|---|---|---|")
    for folder in arguments.folders:
        photos = [classifier.classify(read_image(path), tiles=True) for path in find_photos(folder)]
        tiles = [tile for photo in photos for tile in photo.tiles]
        shares = (
            f"{sum(item.alert for item in items)} of {len(items)}" for items in (photos, tiles)
        )
        print(f"| {folder} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
