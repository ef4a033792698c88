"""Tiles of ordinary flight photos and videos, as further examples of the undamaged class."""

import logging
from collections.abc import Set
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from rubblescope.errors import ImageError
from rubblescope.images import Pixels, list_files, only_images
from rubblescope.tiling import Box, tile_grid
from rubblescope.videos import is_video, open_video
from rubblescope_trainer.errors import DataError
from rubblescope_trainer.folders import training_folders
from rubblescope_trainer.likeness import Likeness
from rubblescope_trainer.progress import track
from rubblescope_trainer.recipe import VALIDATION_SHARE
from rubblescope_trainer.samples import Sample, check_pictures, digest_of, read_frame
from rubblescope_trainer.splitting import Split, balanced_subset

logger = logging.getLogger(__name__)

MIN_TILE_PX = 160
TILES_ACROSS = (1, 2, 3, 4)
MAX_TILES = 20_000
FRAME_INTERVAL_S, MAX_FRAMES = 2, 60
_MAX_VALIDATION_SHARE = 0.5

Shot = list[Sample]
"""The tiles of one photo or frame."""


def add_negatives(
    split: Split, root: Path, label: str, seed: int = 0, learned: Set[str] = frozenset()
) -> Split:
    """Add tiles from `root`. Its `train` and `val` folders are kept, and `test` is never read.

    Sites with one of the `learned` keys are the last to validate.
    """
    folders = training_folders(root)
    if not (train := _read_shots(folders["train"], label)):
        raise DataError(f"{folders['train']} holds no readable pictures or videos")
    if "val" in folders:
        val = _read_shots(folders["val"], label)
    else:
        train, val = _leave_out_sites(train, folders["train"], learned)
    # A photo that is in two places keeps the side that it got first.
    sides = dict.fromkeys(split.held_out, "test")
    for side, samples in (
        *(("train", split.train), ("val", split.val)),
        *(("train", [shot[0] for shot in train]), ("val", [shot[0] for shot in val])),
    ):
        sides = dict.fromkeys((sample.key for sample in samples), side) | sides
    shots = {shot[0].key: shot for shot in train + val}
    train, val = (
        [s for key, s in shots.items() if sides[key] == side] for side in ("train", "val")
    )
    if not val:
        logger.warning("%s has too little to validate on, so it sets no threshold", root)
    train_tiles, val_tiles = (
        balanced_subset([tile for shot in shots for tile in shot], MAX_TILES, seed)
        for shots in (train, val)
    )
    return replace(split, train=split.train + train_tiles, val=split.val + val_tiles)


def _leave_out_sites(
    shots: list[Shot], folder: Path, learned: Set[str]
) -> tuple[list[Shot], list[Shot]]:
    """A site is a subfolder or a video. Within one, neighbours overlap, so its end validates."""

    def site_of(shot: Shot) -> str:
        first, *rest = shot[0].path.relative_to(folder).parts
        return first if rest or shot[0].frame is not None else ""

    sites = [list(site) for _, site in groupby(sorted(shots, key=site_of), site_of)]
    wanted, train, val = round(len(shots) * VALIDATION_SHARE), list[Shot](), list[Shot]()
    for site in sorted(sites, key=lambda site: (site[0][0].key in learned, len(site))):
        fits = len(val) < wanted and len(val) + len(site) <= len(shots) * _MAX_VALIDATION_SHARE
        (val if fits else train).extend(site)
    if 2 * len(val) >= wanted:
        return train, val
    logger.warning(
        "%s is mostly one site, so false alarms elsewhere will be more common than measured; "
        "give each place a subfolder",
        folder,
    )
    cut = len(val) - wanted
    return train[:cut], val + train[cut:]


def _read_shots(folder: Path, label: str) -> list[Shot]:
    files = list_files(folder)
    shots = check_pictures(
        only_images([path for path in files if not is_video(path)]),
        lambda path, pixels: _tiles(Sample(path, label, digest_of(path)), pixels),
    )
    for video in filter(is_video, files):
        try:
            shots += _video_shots(video, label)
        except ImageError as error:
            logger.warning("Skipped %s", error)
    return shots


def _video_shots(path: Path, label: str) -> list[Shot]:
    """Frames at even steps, without those in which the vehicle stood still."""
    capture = open_video(path)
    count, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS) or 1
    capture.release()
    step = max(1, FRAME_INTERVAL_S * rate, count / MAX_FRAMES)
    numbers = np.arange(0, max(count, 1), step).astype(int).tolist()
    whole, shots, last = Sample(path, label, digest_of(path)), list[Shot](), None
    for number in track(numbers, "Reading video", len(numbers)):
        try:
            pixels = read_frame(path, number)
        except ImageError:  # some containers only estimate their length
            continue
        likeness = Likeness.of(pixels)
        if last is None or not likeness.is_copy_of(last):
            shots.append(_tiles(replace(whole, frame=number), pixels))
            last = likeness
    if not shots:
        raise ImageError(f"{path}: no frame decodes")
    return shots


def _tiles(picture: Sample, pixels: Pixels) -> Shot:
    """The whole picture, as flight sees it, then its tiles at each scale."""
    height, width = pixels.shape[:2]
    boxes = [Box(0, 0, width, height)]
    for across in TILES_ACROSS:
        if min(width, height) >= across * MIN_TILE_PX:
            boxes += tile_grid(width, height, across)
    return [replace(picture, box=box) for box in dict.fromkeys(boxes)]
