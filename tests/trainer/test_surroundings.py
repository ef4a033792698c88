import torch
from torch import nn

from rubblescope_trainer.surroundings import random_surroundings


def test_each_side_of_each_image_is_zeros_or_goes_on_and_the_layers_are_put_back():
    torch.manual_seed(0)
    conv, ones = nn.Conv2d(1, 1, 5, padding=2, bias=False), torch.ones(200, 1, 6, 6)
    nn.init.ones_(conv.weight)
    usual = conv(ones)
    with random_surroundings(conv, len(ones)):
        sums, again = conv(ones), conv(ones)
    alone, surrounded = (sums == usual).flatten(1).all(1), (sums == 25).flatten(1).all(1)
    assert 60 < alone.sum() < 100
    assert 60 < surrounded.sum() < 100
    assert 20 < (~alone & ~surrounded).sum() < 60
    assert torch.equal(sums, again)
    assert torch.equal(conv(ones), usual)
