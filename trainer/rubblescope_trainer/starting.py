"""The weights that a run starts from: downloaded, random, or those of an earlier run."""

from pathlib import Path

import torch
from torch import nn

from rubblescope.errors import RubblescopeError, UsageError, cause_of
from rubblescope_trainer.errors import RunError
from rubblescope_trainer.folders import find_class
from rubblescope_trainer.networks import Network, build_network
from rubblescope_trainer.run_folder import Plan, RunFolder


def starting_network(plan: Plan, resumes: bool) -> Network:
    """A run that resumes gets its weights from its checkpoint, so nothing is fetched for it."""
    recipe, classes = plan.recipe, plan.split.classes
    download = recipe.init == "pretrained" and not resumes
    try:
        network = build_network(recipe, len(classes), download)
    except RubblescopeError:
        raise
    except Exception as error:  # the hub client and its HTTP library have many types
        raise RunError(
            f"cannot download the pretrained weights ({cause_of(error)}); --init scratch needs none"
        ) from error
    if recipe.earlier_run and not resumes:
        _inherit(network, classes, RunFolder(Path(recipe.earlier_run)))
    return network


@torch.no_grad()
def _inherit(network: Network, classes: list[str], earlier: RunFolder) -> None:
    """Take every weight over. In the last layer, classes are matched by name."""
    old, old_classes = earlier.network(), earlier.plan().split.classes
    last, old_last = network.classifier[-1], old.classifier[-1]
    assert isinstance(last, nn.Linear)
    assert isinstance(old_last, nn.Linear)
    for row, name in enumerate(classes):
        if known := find_class(name, old_classes):
            last.weight[row] = old_last.weight[old_classes.index(known)]
            last.bias[row] = old_last.bias[old_classes.index(known)]
    old.classifier[-1] = last
    try:
        network.load_state_dict(old.state_dict())
    except RuntimeError as error:
        size = earlier.plan().recipe.input_size
        raise UsageError(f"the network of {earlier.path} takes only --input-size {size}") from error
    network.pretrained = True
