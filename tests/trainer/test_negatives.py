from collections import Counter

import numpy as np
import torch

from rubblescope.resize import resize
from rubblescope_trainer.batches import TrainingSet
from rubblescope_trainer.fitting import Fitter
from rubblescope_trainer.negatives import add_negatives
from rubblescope_trainer.networks import build_network
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.samples import load_batches
from rubblescope_trainer.splitting import Split, split_data
from rubblescope_trainer.team import Team
from support.pictures import (
    GREEN,
    RED,
    landscape,
    plain,
    speckled,
    write,
    write_classes,
    write_video,
)


def tiles_of(folder):
    return add_negatives(Split([], []), folder, "normal")


def test_negatives_are_tiled_at_several_scales_and_keep_their_splits(tmp_path):
    for index, name in enumerate(("train/site/a.jpg", "val/site/b.jpg", "test/site/c.jpg")):
        write(tmp_path / name, plain(99 * index, 800, 600))
    write(tmp_path / "train/strip.jpg", plain(99, 600, 200))
    split = tiles_of(tmp_path)
    assert Counter(s.path.name for s in split.train) == {"a.jpg": 1 + 6 + 12, "strip.jpg": 1 + 3}
    assert {(s.path.name, s.label) for s in split.val} == {("b.jpg", "normal")}


def test_a_whole_site_is_left_out_to_set_the_threshold(tmp_path):
    for site, count in (("farm", 5), ("quay", 3), ("town", 8)):
        for index in range(count):
            write(tmp_path / site / f"{index}.png", plain((index, count, 0)))
    split = tiles_of(tmp_path)
    assert Counter(s.path.parent.name for s in split.val) == {"quay": 3}
    assert len(split.train) == 13


def test_a_single_site_validates_on_its_end_and_says_so(tmp_path, caplog):
    for index in range(7):
        write(tmp_path / f"{index}.png", plain(index, 400, 400))
    split = tiles_of(tmp_path)
    assert {s.path.name for s in split.val} == {"6.png"}
    assert "6.png" not in {s.path.name for s in split.train}
    assert "mostly one site" in caplog.text


def test_a_video_gives_a_frame_every_two_seconds_except_while_it_hovers(tmp_path, caplog):
    ground = landscape(0, 1100, 240)
    frames = [ground[:, 10 * min(index, 60) :][:, :320] for index in range(130)]
    (tmp_path / "train").mkdir()
    write_video(tmp_path / "train/FLIGHT.MP4", frames)
    (tmp_path / "train/cut.mp4").write_bytes(b"nothing")
    split = tiles_of(tmp_path)
    samples = split.train + split.val
    assert [sample.frame for sample in samples] == [0, 20, 40, 60]
    for sample, loaded in zip(samples, next(load_batches(samples, 64, "")), strict=True):
        assert np.abs(loaded - resize(frames[sample.frame], 64).astype(int)).mean() < 6
    assert "cut.mp4" in caplog.text


def test_tiles_that_are_mistaken_for_damage_are_drawn_more_often():
    torch.manual_seed(0)
    colours = [RED] * 24 + [GREEN] * 36 + [RED] * 4
    pixels = np.stack([speckled(colour, 64, 64, seed) for seed, colour in enumerate(colours)])
    data = TrainingSet(pixels, np.repeat([0, 1], [24, 40]), None, ground_class=1)
    recipe = Recipe(model="hybrid", epochs=8, input_size=64)
    fitter = Fitter(build_network(recipe, 2), data, data, recipe, Team(torch.device("cpu")))
    for _ in range(6):
        list(fitter.run_epoch())
    drawn = torch.cat([fitter._draw(finishing=False).ravel() for _ in range(50)]).bincount().float()
    assert drawn[60:].mean() > 1.5 * drawn[24:60].mean()


def test_a_tiny_site_does_not_set_the_threshold_alone(tmp_path, caplog):
    for index, folder in enumerate(["."] + ["town"] * 39):
        write(tmp_path / folder / f"{index}.png", plain(index))
    assert len(tiles_of(tmp_path).val) == 6
    assert "mostly one site" in caplog.text


def test_negatives_that_are_also_labelled_keep_their_side(tmp_path):
    write_classes(tmp_path, {"fire": 20, "normal": 20})
    split = add_negatives(split_data(tmp_path, 0)[0], tmp_path / "normal", "normal")
    train, val = ({sample.digest for sample in part} for part in (split.train, split.val))
    assert (len(train), len(val), len(train & val)) == (28, 6, 0)
    assert sum(sample.box is not None for sample in split.val) == 3
