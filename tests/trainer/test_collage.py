import numpy as np
import pytest
import torch
from torch.nn import functional

from rubblescope_trainer.augmentation import affine_grid, random_crops
from rubblescope_trainer.batches import BatchMaker, TrainingSet
from rubblescope_trainer.collage import Collage
from rubblescope_trainer.recipe import Recipe

CPU = torch.device("cpu")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_the_grid_is_torchs():
    maps = random_crops(3)
    expected = functional.affine_grid(maps, [3, 1, 7, 7], align_corners=False)
    assert torch.allclose(affine_grid(maps, 7).permute(0, 2, 3, 1), expected, atol=1e-6)


def test_pixels_teacher_maps_and_labels_follow_one_layout():
    collage = Collage.random(200, True, CPU)
    is_subject = (torch.arange(200 + 2 * collage.pasted) < 200).float()[:, None]
    planes = is_subject[..., None, None].expand(-1, 1, 8, 8)
    fine, coarse = (collage.render(planes, size).mean((1, 2, 3)) for size in (64, 8))
    area, label = (collage.blend(is_subject, by_area)[:, 0] for by_area in (True, False))
    assert 50 < collage.pasted < 110
    assert torch.allclose(fine, area, atol=0.02)
    assert torch.allclose(coarse, area, atol=0.05)
    assert torch.allclose(label[area > 0.75], torch.tensor(1.0))
    assert (label[area < 0.02] == 0).all()


@pytest.mark.parametrize("ground_class", [1, None])
def test_every_class_is_pasted_but_only_for_flight_and_only_on_undamaged_ground(ground_class):
    labels = np.arange(60) % 3
    data = TrainingSet(np.zeros((60, 32, 32, 3), np.uint8), labels, None, ground_class)
    batch = BatchMaker(data, Recipe(input_size=64), 1, CPU).make(torch.arange(60))
    assert set(labels[: batch.collage.pasted]) == ({0, 1, 2} if ground_class else set())
    assert (labels[batch.layer_rows[60:]] == 1).all()
    assert torch.allclose(batch.shares.sum(1), torch.tensor(1.0))
