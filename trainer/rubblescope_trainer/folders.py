"""Reading the layout of a data folder: splits, then classes."""

import logging
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

from rubblescope.images import is_image, is_stray, list_images
from rubblescope.names import check_text
from rubblescope_trainer.errors import DataError

logger = logging.getLogger(__name__)

_SPLIT_NAMES = {
    "train": "train",
    "training": "train",
    "val": "val",
    "valid": "val",
    "validation": "val",
    "test": "test",
    "testing": "test",
}


def split_folders(root: Path) -> dict[str, Path]:
    """The `train`, `val` and `test` folders that `root` has, however they are spelled."""
    splits: dict[str, Path] = {}
    others = []
    for folder in _subfolders(root):
        if (split := _SPLIT_NAMES.get(folder.name.casefold())) is None:
            others.append(folder.name)
        elif splits.setdefault(split, folder) != folder:
            raise DataError(f"{root} has both {splits[split].name} and {folder.name}; keep one")
    if splits and others:
        logger.warning("Ignored, since %s has split folders: %s", root, ", ".join(others))
    return splits


def training_folders(root: Path) -> dict[str, Path]:
    """As `split_folders`, with `root` itself as `train` where it has no splits."""
    splits = split_folders(root) or {"train": root}
    if "train" not in splits:
        raise DataError(f"{root} has {' and '.join(sorted(splits))} but no train folder")
    for inner in (inner for outer in _subfolders(splits["train"]) for inner in _subfolders(outer)):
        if _SPLIT_NAMES.get(inner.name.casefold()) == "test":
            raise DataError(
                f"{inner} would be trained on; put the split first, as in test/{inner.parent.name}"
            )
    return splits


def list_classes(folder: Path, classes: Sequence[str] | None = None) -> dict[Path, str]:
    """The pictures of a folder per class, subfolders included, each with its label.

    With `classes`, each folder must be one of them, and takes their spelling.
    """
    labels: dict[Path, str] = {}
    found: list[str] = []
    for subfolder in _subfolders(folder):
        if not (paths := list_images(subfolder)):
            logger.warning("Ignored %s: it holds no pictures", subfolder)
            continue
        label = check_text(unicodedata.normalize("NFC", subfolder.name), "class folder")
        if twin := find_class(label, found):
            raise DataError(f"{folder} has both {twin} and {label}; merge or rename them")
        found.append(label)
        if classes is not None:
            if (known := find_class(label, classes)) is None:
                raise DataError(f"{subfolder} is not one of the classes: {', '.join(classes)}")
            label = known
        labels |= dict.fromkeys(paths, label)
    if loose := sum(is_image(path) and not is_stray(path.name) for path in folder.iterdir()):
        logger.warning("Ignored the pictures that lie in no class folder of %s (%d)", folder, loose)
    return labels


def find_class(name: str, classes: Iterable[str]) -> str | None:
    """The class that `name` means, whatever its letter case and Unicode form."""
    wanted = unicodedata.normalize("NFC", name).casefold()
    return next((label for label in classes if label.casefold() == wanted), None)


def _subfolders(root: Path) -> list[Path]:
    if not root.is_dir():
        raise DataError(f"{root} is not a folder")
    return sorted(path for path in root.iterdir() if path.is_dir() and not is_stray(path.name))
