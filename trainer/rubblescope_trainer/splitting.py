"""Deciding which images train, which validate, and which are kept for a test."""

import hashlib
import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rubblescope_trainer.errors import DataError
from rubblescope_trainer.folders import read_classes, training_folders
from rubblescope_trainer.samples import Sample

VALIDATION_SHARE = 0.15
TEST_SHARE = 0.15
MAX_CLASSES = 100


@dataclass(frozen=True)
class Split:
    """The images that a model may see. Test images are no part of it."""

    train: list[Sample]
    val: list[Sample]

    @property
    def classes(self) -> list[str]:
        """The labels, in the order of the model's outputs."""
        return sorted({sample.label for sample in self.train})

    @property
    def digests(self) -> set[str]:
        """What identifies the files that the model has seen."""
        return {sample.digest for sample in self.train + self.val}


def split_data(root: Path, seed: int) -> Split:
    """Use the folder's own splits. What is missing is drawn per class; `test` is never read."""
    folders = training_folders(root)
    pool = read_classes(folders["train"])
    classes = sorted({sample.label for sample in pool})
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise DataError(
            f"training needs 2 to {MAX_CLASSES} class folders with pictures; "
            f"{folders['train']} has {len(classes)}"
        )
    val = read_classes(folders["val"], classes) if "val" in folders else []
    held_out: set[str] = set()
    validating: set[str] = set()
    for label in sorted(set(classes) - {sample.label for sample in val}):
        # Drawn by content, so that copies of one file land on the same side.
        digests = _shuffled((sample.digest for sample in pool if sample.label == label), seed)
        val_count = max(1, round(len(digests) * VALIDATION_SHARE))
        test_count = int(len(digests) * TEST_SHARE) if folders["train"] == root else 0
        validating.update(digests[:val_count])
        held_out.update(digests[: val_count + test_count])
    split = Split(
        train=[sample for sample in pool if sample.digest not in held_out],
        val=val + [sample for sample in pool if sample.digest in validating],
    )
    if missing := sorted(set(classes) - set(split.classes)):
        raise DataError(f"class {missing[0]} needs at least two different pictures of its own")
    return split


def balanced_subset(samples: Sequence[Sample], limit: int, seed: int) -> list[Sample]:
    """At most `limit` samples, in their order. The largest classes are thinned first."""
    drawn: Counter[str] = Counter()
    turns = {}
    for index in random.Random(seed).sample(range(len(samples)), len(samples)):
        drawn[samples[index].label] += 1
        turns[index] = drawn[samples[index].label]
    return [samples[index] for index in sorted(sorted(turns, key=turns.__getitem__)[:limit])]


def _shuffled(keys: Iterable[str], seed: int) -> list[str]:
    """The distinct keys in a seeded order that adding or removing others does not change."""
    return sorted(set(keys), key=lambda key: hashlib.sha256(f"{seed}:{key}".encode()).digest())
