import shutil
from collections import Counter

import pytest

from rubblescope_trainer.errors import DataError
from rubblescope_trainer.splitting import balanced_subset, split_data
from support.pictures import landscape, write, write_classes


def split_of(folder, seed):
    return split_data(folder, seed)[0]


def counts(samples):
    return Counter(sample.label for sample in samples)


def test_a_plain_folder_is_split_per_class_and_by_seed(tmp_path):
    write_classes(tmp_path, {"fire": 20, "normal": 40})
    split = split_of(tmp_path, 0)
    assert (counts(split.train), counts(split.val)) == (
        {"fire": 14, "normal": 28},
        {"fire": 3, "normal": 6},
    )
    assert split == split_of(tmp_path, 0) != split_of(tmp_path, 1)


def test_copies_of_a_picture_stay_on_one_side(tmp_path):
    write_classes(tmp_path, {"fire": 20, "normal": 20})
    shutil.copytree(tmp_path / "fire", tmp_path / "fire/copies")
    split = split_of(tmp_path, 0)
    assert not {s.digest for s in split.train} & {s.digest for s in split.val}


def test_the_papers_layout_validates_on_part_of_train(tmp_path):
    write_classes(tmp_path / "train", {"debris": 20, "Non-damaged_building": 20})
    write_classes(tmp_path / "test", {"debris": 5}, seed=1)
    split = split_of(tmp_path, 0)
    assert (len(split.train), len(split.val)) == (34, 6)
    assert all(s.path.is_relative_to(tmp_path / "train") for s in split.train + split.val)


def test_a_folder_as_people_save_it(tmp_path, caplog):
    write_classes(tmp_path / "Train", {"Fire": 6, "e\u0301boulis": 6, "normal": 6})
    write_classes(tmp_path / "Valid", {"fire": 2, "\u00e9boulis": 2}, seed=1)
    write_classes(tmp_path / "Train/.ipynb_checkpoints", {"old": 1})
    for stray in (
        ".DS_Store",
        "Train/Fire/Thumbs.db",
        "Train/notes.txt",
        "Train/Fire/phone.HEIC",
        "Train/Fire/cut.jpg",
    ):
        (tmp_path / stray).touch()
    split = split_of(tmp_path, 0)
    assert counts(split.train) == {"Fire": 6, "\u00e9boulis": 6, "normal": 5}
    assert counts(split.val) == {"Fire": 2, "\u00e9boulis": 2, "normal": 1}
    assert "cut.jpg" in caplog.text
    assert "phone.HEIC" in caplog.text


@pytest.mark.parametrize(
    ("layout", "cause"),
    [
        ({}, "no readable pictures"),
        ({"fire": 9}, "has 1"),
        ({"fire": 9, "normal": 1}, "normal needs at least two"),
        ({"a/train": 2, "a/Test": 2, "b/train": 2}, "Test would be trained on"),
        ({"test/fire": 2}, "no train folder"),
        ({"train/a": 2, "train/b": 2, "val/c": 1}, "not one of the classes"),
        ({"train/a": 2, "val/a": 1, "valid/a": 1}, "both val and valid"),
    ],
)
def test_a_folder_that_cannot_be_used_says_why(tmp_path, layout, cause):
    with pytest.raises(DataError, match=cause):
        split_of(write_classes(tmp_path, layout), 0)


def test_a_subset_thins_the_largest_class(tmp_path):
    train = split_of(write_classes(tmp_path, {"fire": 7, "normal": 40}), 0).train
    assert counts(balanced_subset(train, 15, 0)) == {"fire": 5, "normal": 10}
    assert balanced_subset(train, 999, 0) == train


def write_flights(folder, scenes, frames):
    """The camera pans, and the files are named so that nothing else tells the scenes apart."""
    for number, label in enumerate(["fire", "normal"] * scenes):
        ground = landscape(number, 480 + 60 * frames)
        for frame in range(frames):
            write(folder / label / f"{frame}-{number}.jpg", ground[:, 60 * frame :][:, :480])
    return folder


def test_frames_of_one_scene_stay_on_one_side(tmp_path):
    split = split_of(write_flights(tmp_path, 7, 4), 0)
    train, val = (Counter(s.path.stem[2:] for s in part) for part in (split.train, split.val))
    assert not train.keys() & val.keys()
    assert {*train.values(), *val.values()} == {4}
    assert (len(train), len(val)) == (10, 2)


def test_a_class_of_one_scene_validates_on_a_stretch_of_it_and_says_so(tmp_path, caplog):
    split = split_of(write_flights(tmp_path, 1, 14), 0)
    assert {s.path.stem[:-2] for s in split.val} == {"10", "11"}
    assert "fire shows too few scenes" in caplog.text
