import pytest
import torch
import torchvision

from rubblescope import UsageError
from rubblescope_trainer.networks import build_network, check_model
from rubblescope_trainer.networks.attpool import PoolAttention
from rubblescope_trainer.networks.baselines import GoogLeNet_Weights
from rubblescope_trainer.recipe import Recipe


def test_attpool_is_small_and_has_two_attention_blocks():
    network = build_network(Recipe(), 5)
    assert sum(parameter.numel() for parameter in network.parameters()) <= 1_600_000
    assert sum(isinstance(module, PoolAttention) for module in network.modules()) == 2


def test_the_hybrid_has_the_papers_layers():
    recipe = Recipe.named("default", model="hybrid")
    network = build_network(recipe, 2)
    blocks = [network.stem, *network.body]
    assert recipe.input_size == 180
    assert [block[0].out_channels for block in blocks[:3]] == [32, 64, 128]
    assert [type(b).__name__ for b in blocks[3:]] == ["BasicBlock", "Inception", "CbamModule"]
    assert [tuple(network.classifier[i].weight.shape) for i in (1, 3)] == [(128, 256), (2, 128)]


def test_googlenet_reads_its_weights_as_torchvision_does(monkeypatch):
    torch.manual_seed(0)
    theirs = torchvision.models.googlenet(transform_input=True, init_weights=False).eval()
    weights = {name: value.clone() for name, value in theirs.state_dict().items()}
    monkeypatch.setattr(GoogLeNet_Weights, "get_state_dict", lambda *_, **__: weights)
    ours, images = (
        build_network(Recipe(model="googlenet"), 2, True).eval(),
        torch.randn(1, 3, 64, 64),
    )
    expected = theirs.conv1(theirs._transform_input(images))
    assert ours.pretrained
    assert torch.allclose(
        ours.stem[0](images)[..., 2:-2, 2:-2], expected[..., 2:-2, 2:-2], atol=1e-5
    )


def test_googlenet_trains_from_scratch_where_its_weights_are_out_of_reach(monkeypatch, caplog):
    def offline(*_, **__):
        raise OSError("no route")

    monkeypatch.setattr(GoogLeNet_Weights, "get_state_dict", offline)
    assert not build_network(Recipe(model="googlenet"), 2, True).pretrained
    assert "from scratch" in caplog.text


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("resnet_18", 64, "unknown model"),
        ("hf-hub:someone/something", 64, "unknown model"),
        ("resnet18.nonsense", 64, "nonsense"),
        ("inception_v3", 64, "does not work at 64 px"),
    ],
)
def test_a_model_that_cannot_work_is_refused_at_once(name, size, cause):
    with pytest.raises(UsageError, match=cause):
        check_model(Recipe(model=name, input_size=size))


def test_attention_looks_only_at_its_neighbours():
    attention, before = PoolAttention(4).eval(), torch.rand(1, 4, 9, 9)
    torch.nn.init.ones_(attention.norm.weight)
    after = before.clone()
    after[..., 0, 0] += 5
    changed = (attention(after) != attention(before)).any(dim=1)[0]
    assert changed.nonzero().tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
