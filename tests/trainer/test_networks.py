import pytest
import torch

from rubblescope_trainer.networks import NETWORKS
from rubblescope_trainer.networks.attpool import PoolAttention


@pytest.mark.parametrize("name", NETWORKS)
@pytest.mark.parametrize("size", [224, 12])
def test_every_network_gives_256_features_at_any_size(name, size):
    network = NETWORKS[name](5, False).eval()
    features = network(torch.zeros(2, 3, size, size))
    assert features.shape == (2, 256)
    assert network.classifier(features).shape == (2, 5)


def test_attpool_is_small_and_has_two_attention_blocks():
    network = NETWORKS["attpool"](5, False)
    assert sum(parameter.numel() for parameter in network.parameters()) <= 1_600_000
    assert sum(isinstance(module, PoolAttention) for module in network.modules()) == 2


def test_attention_looks_only_at_its_neighbours():
    attention, before = PoolAttention(4).eval(), torch.rand(1, 4, 9, 9)
    torch.nn.init.ones_(attention.norm.weight)
    after = before.clone()
    after[..., 0, 0] += 5
    changed = (attention(after) != attention(before)).any(dim=1)[0]
    assert changed.nonzero().tolist() == [[0, 0], [0, 1], [1, 0], [1, 1]]
