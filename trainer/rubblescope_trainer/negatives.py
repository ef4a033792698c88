"""Tiles of ordinary flight photos, as further examples of the undamaged class."""

from pathlib import Path

from rubblescope.images import list_images
from rubblescope.tiling import tile_grid
from rubblescope_trainer.errors import DataError
from rubblescope_trainer.folders import split_folders
from rubblescope_trainer.samples import Picture, Sample, check_pictures
from rubblescope_trainer.splitting import VALIDATION_SHARE, Split

MIN_TILE_PX = 160
TILES_ACROSS = (1, 2, 3)


def add_negatives(split: Split, root: Path, label: str) -> Split:
    """Add tiles from `root`. Its `train` and `val` folders are kept, and `test` is never read."""
    folders = split_folders(root)
    if folders and "train" not in folders:
        raise DataError(f"{root} has {' and '.join(sorted(folders))} but no train folder")
    train = check_pictures(list_images(folders.get("train", root)))
    if not train:
        raise DataError(f"{folders.get('train', root)} holds no readable pictures")
    if "val" in folders:
        val = check_pictures(list_images(folders["val"]))
    else:
        # Neighbouring photos overlap, so the last stretch validates, not a random draw.
        cut = len(train) - int(len(train) * VALIDATION_SHARE)
        train, val = train[:cut], train[cut:]
    return Split(split.train + _tiles(train, label), split.val + _tiles(val, label))


def _tiles(pictures: list[Picture], label: str) -> list[Sample]:
    return [
        Sample(picture.path, label, picture.digest, box)
        for picture in pictures
        for across in TILES_ACROSS
        if across == 1 or min(picture.width, picture.height) >= across * MIN_TILE_PX
        for box in tile_grid(picture.width, picture.height, across)
    ]
