"""Deciding which images train, which validate, and which are kept for a test."""

import hashlib
import logging
import random
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rubblescope.images import is_image, list_files
from rubblescope_trainer.audit import Entry, Finding, audit, log_findings
from rubblescope_trainer.errors import DataError
from rubblescope_trainer.folders import list_classes, training_folders
from rubblescope_trainer.recipe import VALIDATION_SHARE
from rubblescope_trainer.samples import Sample

logger = logging.getLogger(__name__)

TEST_SHARE = 0.15
MAX_CLASSES = 100
# A side may take this much more than its share, so that a whole scene fits.
_SLACK = 0.5


@dataclass(frozen=True)
class Split:
    """The images that a model may see. Test images are no part of it."""

    train: list[Sample]
    val: list[Sample]
    also_seen: list[str] = field(default_factory=list)
    """Digests of other files that make no fair test: the audit dropped them, or a run that this
    one goes on from saw them."""
    learned_before: list[str] = field(default_factory=list)
    """Keys of the pictures that such runs trained on."""
    held_out: list[str] = field(default_factory=list)
    """Digests of the files that an automatic split keeps for a test."""

    @property
    def classes(self) -> list[str]:
        """The labels, in the order of the model's outputs."""
        return sorted({sample.label for sample in self.train})

    @property
    def digests(self) -> set[str]:
        """What identifies the files that the model has seen."""
        return {sample.digest for sample in self.train + self.val} | set(self.also_seen)

    @property
    def learned(self) -> set[str]:
        """Keys of the pictures that have shaped the network."""
        return {sample.key for sample in self.train} | set(self.learned_before)

    def class_numbers(self, samples: Sequence[Sample]) -> NDArray[np.int64]:
        """Each one's place in `classes`."""
        return np.searchsorted(self.classes, [s.label for s in samples]).astype(np.int64)


def split_data(
    root: Path,
    seed: int,
    validation_share: float = VALIDATION_SHARE,
    learned: Set[str] = frozenset(),
) -> tuple[Split, list[Finding]]:
    """Audit the folder and use its own splits. What is missing is drawn by scene.

    Scenes with one of the `learned` digests are the last to be held out.
    """
    folders = training_folders(root)
    if not (pool := list_classes(folders["train"])):
        raise DataError(f"{folders['train']} has no readable pictures in a folder per class")
    classes = sorted(set(pool.values()))
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise DataError(
            f"training needs 2 to {MAX_CLASSES} class folders with pictures; "
            f"{folders['train']} has {len(classes)}"
        )
    files = {"train": pool}
    if "val" in folders:
        files["val"] = list_classes(folders["val"], classes)
    if "test" in folders:
        files["test"] = dict.fromkeys(filter(is_image, list_files(folders["test"])), "")
    found = audit(files)
    log_findings(found.findings, root)
    usable = {entry.path: entry for scene in found.scenes for entry in scene}
    given = {entry.label for entry in usable.values() if entry.split == "val"}
    shares = {"val": validation_share, "test": TEST_SHARE * (folders["train"] == root)}
    open_scenes = (
        [e for e in s if e.split == "train" and e.label not in given] for s in found.scenes
    )
    sides = _draw(sorted(filter(None, open_scenes), key=partial(_lot, seed, learned)), shares)
    ordered = [usable[path] for labels in files.values() for path in labels if path in usable]
    train, val, test = (
        [entry.sample for entry in ordered if sides.get(entry.path, entry.split) == side]
        for side in ("train", "val", "test")
    )
    whole = {sample.label for sample in train} & {sample.label for sample in val}
    for label in sorted(set(classes) - whole):
        problem = f"class {label} needs at least two different pictures of its own"
        if len(whole) < 2:
            raise DataError(problem)
        logger.warning("The model will not know %s: %s", label, problem)
    train, val = ([sample for sample in part if sample.label in whole] for part in (train, val))
    spent = {entry.digest for entry in found.dropped} - {entry.digest for entry in ordered}
    return Split(train, val, sorted(spent), held_out=[s.digest for s in test]), found.findings


def balanced_subset(samples: Sequence[Sample], limit: int, seed: int) -> list[Sample]:
    """At most `limit` samples, in their order. The largest classes are thinned first."""
    drawn: Counter[str] = Counter()
    turns = {}
    for index in random.Random(seed).sample(range(len(samples)), len(samples)):
        drawn[samples[index].label] += 1
        turns[index] = drawn[samples[index].label]
    return [samples[index] for index in sorted(sorted(turns, key=turns.__getitem__)[:limit])]


def _draw(scenes: list[list[Entry]], shares: dict[str, float]) -> dict[Path, str]:
    """Give whole scenes in turn to each side while they fit. What gets no side trains."""
    sizes = Counter(entry.label for scene in scenes for entry in scene)
    room = {
        (side, label): max(round(size * share), 1) if side == "val" else int(size * share)
        for side, share in shares.items()
        for label, size in sizes.items()
    }
    wanted, sides = dict(room), dict[Path, str]()
    for scene in scenes:
        counts = Counter(entry.label for entry in scene).items()
        for side in shares:
            if all(0 < room[side, c] >= n - _SLACK * wanted[side, c] for c, n in counts):
                sides |= dict.fromkeys((entry.path for entry in scene), side)
                room |= {(side, label): room[side, label] - count for label, count in counts}
                break
    for label in sizes:
        if 2 * room["val", label] > wanted["val", label]:
            logger.warning(
                "%s shows too few scenes to keep them apart, so its figures will flatter", label
            )
            paths = [entry.path for scene in scenes for entry in scene if entry.label == label]
            last = [side for side in shares for _ in range(wanted[side, label])]
            sides |= dict(zip(paths, ["train"] * (len(paths) - len(last)) + last, strict=True))
    return sides


def _lot(seed: int, learned: Set[str], scene: list[Entry]) -> tuple[bool, bytes]:
    """By content, so that adding or moving files leaves the order of the other scenes alone."""
    digests = {entry.digest for entry in scene}
    return bool(digests & learned), hashlib.sha256(f"{seed}:{min(digests)}".encode()).digest()
