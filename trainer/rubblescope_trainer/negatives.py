"""Tiles of ordinary flight photos, as further examples of the undamaged class."""

from pathlib import Path

from rubblescope.images import list_images
from rubblescope.tiling import Box, tile_grid
from rubblescope_trainer.errors import DataError
from rubblescope_trainer.folders import training_folders
from rubblescope_trainer.samples import Picture, Sample, check_pictures
from rubblescope_trainer.splitting import VALIDATION_SHARE, Split

MIN_TILE_PX = 160
TILES_ACROSS = (1, 2, 3)


def add_negatives(split: Split, root: Path, label: str) -> Split:
    """Add tiles from `root`. Its `train` and `val` folders are kept, and `test` is never read."""
    folders = training_folders(root)
    train = check_pictures(list_images(folders["train"]))
    if not train:
        raise DataError(f"{folders['train']} holds no readable pictures")
    if "val" in folders:
        val = check_pictures(list_images(folders["val"]))
    else:
        # Neighbouring photos overlap, so the last stretch validates, not a random draw.
        cut = len(train) - int(len(train) * VALIDATION_SHARE)
        train, val = train[:cut], train[cut:]
    return Split(split.train + _tiles(train, label), split.val + _tiles(val, label))


def _tiles(pictures: list[Picture], label: str) -> list[Sample]:
    return [Sample(p.path, label, p.digest, box) for p in pictures for box in _boxes(p)]


def _boxes(picture: Picture) -> list[Box]:
    """The whole photo, as flight sees it, then its tiles at each scale."""
    boxes = [Box(0, 0, picture.width, picture.height)]
    for across in TILES_ACROSS:
        if min(picture.width, picture.height) >= across * MIN_TILE_PX:
            boxes += tile_grid(picture.width, picture.height, across)
    return list(dict.fromkeys(boxes))
