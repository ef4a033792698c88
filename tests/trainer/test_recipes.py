import numpy as np
import pytest
import torch

from rubblescope import UsageError
from rubblescope_trainer.augmentation import hybrid_paper_crops
from rubblescope_trainer.batches import BatchMaker, TrainingSet
from rubblescope_trainer.fitting import Fitter
from rubblescope_trainer.networks import build_network
from rubblescope_trainer.planning import choose_recipe
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.schedules import schedule_for
from rubblescope_trainer.team import Team
from support.pictures import GREEN, RED, speckled

CPU = torch.device("cpu")
PIXELS = np.stack([speckled((RED, GREEN)[seed % 2], 64, 64, seed) for seed in range(8)])
DATA = TrainingSet(PIXELS, np.arange(8) % 2, None)


@pytest.mark.parametrize(
    ("model", "settings", "rates"),
    [
        ("attpool", (20, 32, "all", "svm"), [0.005] * 3),
        ("hybrid", (30, 32, "raw", "softmax"), [1e-3, 1e-4, 1e-5]),
        ("resnet50", (30, 32, "raw", "softmax"), [1e-3, 1e-4, 1e-5]),
    ],
)
def test_each_network_gets_its_own_papers_settings(model, settings, rates):
    recipe = choose_recipe("paper", model=model, epochs=None)
    schedule, layer = schedule_for(recipe, True, False, 1), torch.nn.Linear(1, 1)
    optimizer = schedule.optimizer(layer, torch.nn.Linear(1, 1))
    assert (recipe.epochs, recipe.batch_size, recipe.views, recipe.head) == settings
    assert (type(optimizer), optimizer.defaults["momentum"]) == (torch.optim.SGD, 0.9)
    assert [schedule.rates(epoch)[0] for epoch in (9.9, 10.1, 20.1)] == pytest.approx(rates)
    assert not recipe.has_teacher


def test_flags_override_a_recipe_unless_they_contradict_each_other():
    recipe = choose_recipe("paper", model="hybrid", epochs=3, views="auto")
    assert (recipe.epochs, recipe.input_size, recipe.head) == (3, 180, "svm")
    with pytest.raises(UsageError, match="--head softmax reads only the raw view"):
        choose_recipe(head="softmax", views="all")


def test_the_hybrid_papers_crops_turn_flip_zoom_and_shift_within_its_bounds():
    torch.manual_seed(0)
    crops = hybrid_paper_crops(2000)
    turns = torch.atan(crops[:, 1, 0] / crops[:, 0, 0]).rad2deg()
    zooms, shifts = crops[:, :, :2].det().abs() ** -0.5, crops[:, :, 2] / 2
    ranges = [bound.item() for each in (turns, zooms, shifts) for bound in torch.aminmax(each)]
    assert ranges == pytest.approx([-20, 20, 0.8, 1.2, -0.1, 0.1], rel=0.02)
    assert len(crops.diagonal(dim1=1, dim2=2).sign().unique(dim=0)) == 4


def test_the_attpool_paper_trains_on_the_images_as_they_are():
    batch = BatchMaker(DATA, Recipe.named("paper", input_size=64), 1, CPU).make(torch.arange(8))
    assert np.array_equal(batch.planes.permute(0, 2, 3, 1), PIXELS)


@pytest.mark.parametrize(("views", "expected"), [("all", 0.25), ("auto", 0)])
def test_bands_are_trained_on_where_the_svm_reads_all_nine_views(views, expected):
    torch.manual_seed(0)
    grey = TrainingSet(PIXELS // 8 + 100, DATA.labels, None)
    maker = BatchMaker(grey, Recipe(views=views, input_size=64), 1, CPU)
    planes = maker.make(torch.arange(400) % 8, gentle=True).planes
    stretched = planes.amax((1, 2, 3)) - planes.amin((1, 2, 3)) > 120
    assert stretched.float().mean() == pytest.approx(expected, abs=0.06)


def test_early_stopping_waits_five_epochs_and_keeps_the_best_weights_across_a_resume():
    recipe = Recipe.named("paper", model="hybrid", input_size=64, batch_size=4)
    opposite = TrainingSet(PIXELS, 1 - DATA.labels, None)

    def new_fitter():
        return Fitter(build_network(recipe, 2), DATA, opposite, recipe, Team(CPU))

    torch.manual_seed(0)
    fitter = new_fitter()
    while not fitter.is_done:
        list(fitter.run_epoch())
        state, fitter = fitter.state_dict(), new_fitter()
        fitter.load_state_dict(state)
    losses = [epoch.val_loss for epoch in fitter.history]
    fitter.finish()
    assert len(losses) == np.argmin(losses) + 1 + 5 < 30
    assert fitter._validate(0, 0).val_loss == pytest.approx(min(losses))
