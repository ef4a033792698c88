import itertools
import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from rubblescope import read_image
from rubblescope_trainer.likeness import Likeness, related_pairs
from rubblescope_trainer.planning import plan_run
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.run_folder import RunFolder
from rubblescope_trainer.splitting import split_data
from support.pictures import landscape, plain, write, write_classes


def audited(folder):
    split, findings = split_data(folder, 0)
    found = [(f.kind, *(str(path.relative_to(folder)) for path in f.paths)) for f in findings]
    return {str(s.path.relative_to(folder)) for s in split.train + split.val}, sorted(found)


@pytest.fixture
def folder(tmp_path):
    write_classes(tmp_path / "train", {"fire": 12, "normal": 12})
    return tmp_path


def test_a_clean_folder_has_no_findings(folder):
    assert audited(folder)[1] == []


def test_what_is_unusable_is_dropped_and_the_rest_is_only_reported(folder, caplog):
    fire, normal = folder / "train/fire", folder / "train/normal"
    (fire / "cut.jpg").write_bytes(write(fire / "cut.jpg", landscape(0)).read_bytes()[:900])
    write(fire / "black.png", plain(0))
    write(fire / "icon.png", read_image(fire / "5.png")[:8, :8])
    write(fire / "same.bmp", read_image(fire / "1.png"))
    write(fire / "larger.jpg", cv2.resize(read_image(fire / "2.png"), None, fx=2, fy=2))
    write(normal / "fire.jpg", cv2.resize(read_image(fire / "3.png"), None, fx=2, fy=2))
    write(normal / "night.png", landscape(1) // 8)
    used, found = audited(folder)
    assert [(kind, *(path[6:] for path in paths)) for kind, *paths in found] == [
        ("duplicate", "fire/1.png", "fire/same.bmp"),
        ("empty", "fire/black.png"),
        ("empty", "fire/icon.png"),
        ("near_duplicate", "fire/2.png", "fire/larger.jpg"),
        ("outlier", "normal/night.png"),
        ("two_labels", "fire/3.png", "normal/fire.jpg"),
        ("unreadable", "fire/cut.jpg"),
    ]
    assert len(used) == 24 - 1 + 2
    assert {"train/fire/1.png", "train/fire/larger.jpg", "train/normal/night.png"} <= used
    assert "two labels (1): train/fire/3.png and train/normal/fire.jpg" in caplog.text


def test_a_class_of_even_pictures_is_not_taken_for_blanks_or_copies(tmp_path):
    for level in range(8):
        write(tmp_path / f"train/sea/{level}.png", plain((200, 90, level)))
        write(tmp_path / f"train/fire/{level}.png", plain((level, 90, 200)))
    used, found = audited(tmp_path)
    assert (len(used), found) == (16, [])


def test_a_still_camera_may_see_both_classes(tmp_path):
    for index in range(12):
        pixels = landscape(0)
        pixels[100, 9 * index] = 255
        write(tmp_path / "train" / ("fire", "normal")[index % 2] / f"{index}.png", pixels)
    assert len(audited(tmp_path)[0]) == 12


def test_given_splits_that_leak_are_reported_and_test_changes_nothing(folder):
    write_classes(folder / "val", {"fire": 3, "normal": 3}, seed=1)
    ground = landscape(0, 600)
    write(folder / "train/fire/a.jpg", ground[:, :480])
    write(folder / "val/fire/b.jpg", ground[:, 120:])
    before = split_data(folder, 0)[0]
    (folder / "test/fire").mkdir(parents=True)
    shutil.copy(folder / "train/normal/4.png", folder / "test/fire/c.png")
    leaks = [sorted(paths) for kind, *paths in audited(folder)[1] if kind == "leak"]
    assert sorted(leaks) == [
        ["test/fire/c.png", "train/normal/4.png"],
        ["train/fire/a.jpg", "val/fire/b.jpg"],
    ]
    assert split_data(folder, 0)[0] == before


def test_imbalance_is_reported_and_kept_with_the_run(tmp_path):
    data, run = write_classes(tmp_path / "data", {"fire": 4, "normal": 30}), RunFolder(tmp_path)
    with run.training(plan_run(data, Recipe())):
        [finding] = json.loads((tmp_path / "audit.json").read_text())
    assert finding == {"kind": "imbalance", "paths": [str(data / "fire")]}


def test_every_way_of_saving_a_picture_counts(tmp_path):
    for number, label in enumerate(("Überflutung", "倒塌")):
        (folder := tmp_path / "train" / label).mkdir(parents=True)
        scenes = [landscape(10 * number + index) for index in range(5)]
        Image.fromarray(scenes[0]).save(folder / "é.JPG")
        Image.fromarray(scenes[1]).convert("L").save(folder / "grey.Tiff")
        Image.fromarray(scenes[2]).convert("RGBA").save(folder / "alpha.webp")
        write(folder / "deep.PNG", scenes[3].astype(np.uint16) * 257)
        write(folder / "deep-grey.png", scenes[4][..., 0].astype(np.uint16) * 257)
        (folder / ".DS_Store").touch()
    used, found = audited(tmp_path)
    assert (len(used), found) == (10, [])


def test_overlapping_drone_photos_share_a_scene_and_other_places_do_not(real_data):
    site, other = (
        sorted((real_data / "undamaged/train" / name).iterdir())
        for name in ("caliterra", "maritime")
    )
    others = [Likeness.of(read_image(path)) for path in other[:20]]
    photos = [Likeness.of(read_image(path)) for path in site[:12]]
    assert any(a.shares_scene_with(b) for a, b in itertools.pairwise(photos))
    assert not any(a.shares_scene_with(b) for a in photos for b in others)


def test_a_class_without_usable_pictures_is_left_out(folder, caplog):
    (folder / "train/flood").mkdir()
    (folder / "train/flood/empty.jpg").touch()
    assert split_data(folder, 0)[0].classes == ["fire", "normal"]
    assert "will not know flood" in caplog.text


def test_a_caption_makes_no_scene():
    def captioned(seed):
        pixels = cv2.GaussianBlur(landscape(seed), (0, 0), 2)
        pixels[320:] = 0
        return Likeness.of(
            cv2.putText(pixels, "CAM 1 ALT 60 m N 46.5", (9, 350), 0, 1, (255,) * 3, 2)
        )

    assert related_pairs([captioned(seed) for seed in range(12)]) == []
