"""What is wrong with a folder of labelled pictures. What is unusable is dropped, and no more."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from rubblescope.images import Pixels
from rubblescope_trainer.likeness import Likeness, related_pairs
from rubblescope_trainer.samples import Sample, check_pictures, digest_of

logger = logging.getLogger(__name__)

Kind = Literal[
    "unreadable",
    "empty",
    "two_labels",
    "duplicate",
    "near_duplicate",
    "outlier",
    "leak",
    "imbalance",
]

MIN_SIDE_PX = 16
_BLANK_CONTRAST = 0.5
_OUTLIER_DEVIATIONS, _MIN_DEVIATION = 5, 5
_IMBALANCE = 5
_NAMED = 3
_MESSAGES: dict[Kind, str] = {
    "unreadable": "Dropped unreadable files",
    "empty": "Dropped blank or tiny pictures",
    "two_labels": "Dropped pictures that stand under two labels",
    "duplicate": "Dropped the further copies of duplicate pictures",
    "near_duplicate": "Kept near-duplicates, such as resized copies",
    "outlier": "Kept outliers, whose brightness, colour or contrast is far from their class's",
    "leak": "The given splits leak, which flatters their figures. Scenes on more than one side",
    "imbalance": f"The classes are imbalanced. Those with under 1/{_IMBALANCE} of the largest",
}


@dataclass(frozen=True)
class Entry:
    """A picture that decodes, and where the user put it."""

    path: Path
    label: str
    digest: str
    split: str
    shorter_side: int
    likeness: Likeness

    @property
    def sample(self) -> Sample:
        """As training takes it."""
        return Sample(self.path, self.label, self.digest)


@dataclass(frozen=True)
class Finding:
    """One fault, and the files or class folders that have it."""

    kind: Kind
    paths: list[Path]


@dataclass(frozen=True)
class Audit:
    """The usable pictures, by the scene that they show."""

    scenes: list[list[Entry]]
    dropped: list[Entry]
    findings: list[Finding]


def audit(splits: Mapping[str, Mapping[Path, str]]) -> Audit:
    """Take each split's labelled files. Those of `test` only show leaks, and change nothing."""
    entries, findings = list[Entry](), list[Finding]()
    for split, labels in splits.items():
        read = check_pictures(list(labels), partial(_entry, split, labels))
        unreadable = labels.keys() - {entry.path for entry in read}
        findings += [Finding("unreadable", [path]) for path in sorted(unreadable)]
        entries += read
    own = [entry for entry in entries if entry.split != "test"]
    findings += [Finding("empty", [entry.path]) for entry in _empty(own)]
    scenes = _scenes(own)
    for scene in scenes:
        findings += _copies(scene)
    unusable = {
        path
        for finding in findings
        if finding.kind != "near_duplicate"
        for path in finding.paths[finding.kind == "duplicate" :]
    }
    usable = [entry for entry in own if entry.path not in unusable]
    findings += [*_outliers(usable), *_small_classes(usable)]
    for scene in scenes if len(own) == len(entries) else _scenes(entries):
        if len({entry.split for entry in scene}) > 1:
            firsts = {entry.split: entry.path for entry in reversed(scene)}.values()
            findings.append(Finding("leak", [*dict.fromkeys([*firsts, *(e.path for e in scene)])]))
    kept = ([entry for entry in scene if entry.path not in unusable] for scene in scenes)
    return Audit([*filter(None, kept)], [e for e in own if e.path in unusable], findings)


def log_findings(findings: Sequence[Finding], root: Path) -> None:
    """A line for each kind, which names the first few."""
    for kind, message in _MESSAGES.items():
        if some := [finding.paths for finding in findings if finding.kind == kind]:
            names = [" and ".join(str(p.relative_to(root)) for p in paths[:2]) for paths in some]
            more = "; …" * (len(some) > _NAMED)
            logger.warning("%s (%d): %s%s", message, len(some), "; ".join(names[:_NAMED]), more)


def _entry(split: str, labels: Mapping[Path, str], path: Path, pixels: Pixels) -> Entry:
    side = min(pixels.shape[:2])
    return Entry(path, labels[path], digest_of(path), split, side, Likeness.of(pixels))


def _scenes(entries: Sequence[Entry]) -> list[list[Entry]]:
    likenesses = [entry.likeness for entry in entries]
    firsts: dict[bytes, int] = {}
    equal = [(firsts.setdefault(one.pixels_digest, i), i) for i, one in enumerate(likenesses)]
    distinct = list(firsts.values())
    related = related_pairs([likenesses[index] for index in distinct])
    return _groups(entries, equal + [(distinct[a], distinct[b]) for a, b in related])


def _groups(entries: Sequence[Entry], pairs: Iterable[tuple[int, int]]) -> list[list[Entry]]:
    groups = DisjointSet(range(len(entries)))
    for pair in pairs:
        groups.merge(*pair)
    return [[entries[index] for index in sorted(group)] for group in groups.subsets()]


def _copies(scene: Sequence[Entry]) -> Iterator[Finding]:
    """Copies have nearly the same mean, so each is compared with its neighbours in that order."""
    means = [(e.likeness.thumbnail.mean(), e.likeness.pixels_digest) for e in scene]
    order = sorted(range(len(scene)), key=means.__getitem__) if len(scene) > 1 else []
    near = ((a, b) for rank, a in enumerate(order) for b in order[rank + 1 : rank + 5])
    pairs = [(a, b) for a, b in near if scene[a].likeness.is_copy_of(scene[b].likeness)]
    for copies in _groups(scene, pairs) if pairs else ():
        by_pixels = defaultdict[bytes, list[Path]](list)
        for entry in copies:
            by_pixels[entry.likeness.pixels_digest].append(entry.path)
        labels = {entry.label: entry.path for entry in copies}
        # A long run of lookalikes is a still camera, in front of which something small changed.
        if len(labels) > 1 and len(by_pixels) <= _NAMED:
            paths = [*labels.values(), *(entry.path for entry in copies)]
            yield Finding("two_labels", [*dict.fromkeys(paths)])
            continue
        label_of = {entry.path: entry.label for entry in copies}
        for paths in (paths for paths in by_pixels.values() if len(paths) > 1):
            clash = len({label_of[path] for path in paths}) > 1
            yield Finding("two_labels" if clash else "duplicate", paths)
        if len(by_pixels) > 1:
            yield Finding("near_duplicate", [paths[0] for paths in by_pixels.values()])


def _by_class(entries: Iterable[Entry]) -> Iterable[list[Entry]]:
    classes = defaultdict[str, list[Entry]](list)
    for entry in entries:
        classes[entry.label].append(entry)
    return classes.values()


def _empty(entries: Sequence[Entry]) -> Iterator[Entry]:
    """Unless most of a class is so, for then that is what the class looks like."""
    for some in _by_class(entries):
        tiny = [entry for entry in some if entry.shorter_side < MIN_SIDE_PX]
        blank = [entry for entry in some if entry.likeness.contrast < _BLANK_CONTRAST]
        rare = (empty for empty in (tiny, blank) if 2 * len(empty) < len(some))
        yield from {entry.path: entry for empty in rare for entry in empty}.values()


def _outliers(entries: Sequence[Entry]) -> Iterator[Finding]:
    """They stay, because a fire at night is one too."""
    for some in _by_class(entries):
        rows = np.array([[*e.likeness.thumbnail.mean((0, 1)), e.likeness.contrast] for e in some])
        gaps = np.abs(rows - np.median(rows, axis=0))
        deviations = np.maximum(1.48 * np.median(gaps, axis=0), _MIN_DEVIATION)
        for index in np.flatnonzero((gaps > _OUTLIER_DEVIATIONS * deviations).any(axis=1)):
            yield Finding("outlier", [some[index].path])


def _small_classes(entries: Sequence[Entry]) -> Iterator[Finding]:
    classes = list(_by_class(entry for entry in entries if entry.split == "train"))
    for some in classes:
        if _IMBALANCE * len(some) < max(map(len, classes)):
            yield Finding("imbalance", [Path(os.path.commonpath([e.path.parent for e in some]))])
