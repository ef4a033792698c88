"""The whole classifier as one torch module: what the trainer scores and the exporter traces."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn
from torch.nn import functional

from rubblescope.images import Pixels
from rubblescope_trainer.haar import RAW, HaarBands, level_of, scale_band, stretch_band
from rubblescope_trainer.networks import FEATURE_COUNT, Network
from rubblescope_trainer.normalization import Normalization, to_planes
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.svm import QuadraticSvm


class ViewFeatures(nn.Module):
    """uint8 BGR pixels (N, size, size, 3) to the network's features of each view, side by side.

    Under `--views all`, bands are stretched as in the paper. Otherwise they run at their own size.
    """

    def __init__(self, network: Network, views: Sequence[str], recipe: Recipe) -> None:
        super().__init__()
        self.bands = HaarBands(views, recipe.input_size)
        self.normalization = Normalization()
        self.network = network
        self.stretch = recipe.views == "all"

    def forward(self, pixels: Tensor) -> Tensor:
        views, size = self.bands.views, self.bands.size
        images = list(map(self._image, views, self.bands(to_planes(pixels))))
        if self.stretch:  # all of one size, so they pass as one batch
            batch = torch.stack(images, dim=1).reshape(-1, 3, size, size)
            features: Tensor = self.network(self.normalization(batch))
            return features.reshape(-1, len(views) * FEATURE_COUNT)
        return torch.cat([self.network(self.normalization(image)) for image in images], dim=1)

    def _image(self, view: str, band: Tensor) -> Tensor:
        if view == RAW:
            return band
        if self.stretch:
            return stretch_band(band, self.bands.size)
        band, smallest = scale_band(band, view), self.network.min_size
        if self.bands.size >> level_of(view) < smallest:
            return functional.interpolate(band, (smallest, smallest), mode="bilinear")
        return band


class SvmHead(nn.Module):
    """Features to calibrated probabilities: selection, scaling, the quadratic SVM and softmax.

    A quadratic kernel makes each class's score exactly z'Az + b'z + c. The support vectors are
    folded into that wherever it is the smaller form.
    """

    def __init__(self, svm: QuadraticSvm) -> None:
        super().__init__()
        self.selected = nn.Buffer(torch.from_numpy(svm.selected))
        self.mean = _buffer(svm.mean)
        self.scale = _buffer(svm.scale)
        vectors = svm.gamma * svm.support.astype(np.float64)
        dual = svm.slope * svm.dual
        constant = svm.slope * svm.intercept + svm.offsets
        (count, self.width), self.class_count = vectors.shape, len(constant)
        self.folded = self.class_count * self.width < count
        if self.folded:
            forms = [vectors.T @ (vectors * weights[:, None]) for weights in dual.T]
            self.quadratic = _buffer(np.concatenate(forms, axis=1))
            self.linear = _buffer((2 * dual.T @ vectors).ravel())
            constant = constant + dual.sum(axis=0)
        else:
            self.vectors = _buffer(vectors.T)
            self.dual = _buffer(dual)
        self.constant = _buffer(constant)

    def forward(self, features: Tensor) -> Tensor:
        z = (features.index_select(1, self.selected) - self.mean) / self.scale
        if self.folded:
            rows = (z @ self.quadratic + self.linear).reshape(-1, self.class_count, self.width)
            logits = (rows * z.unsqueeze(1)).sum(dim=2)
        else:
            dot = z @ self.vectors + 1
            logits = (dot * dot) @ self.dual
        return (logits + self.constant).softmax(dim=1)


class DamageModel(nn.Module):
    """uint8 BGR pixels (N, size, size, 3) to class probabilities."""

    def __init__(self, features: ViewFeatures, head: nn.Module) -> None:
        super().__init__()
        self.features = features
        self.head = head

    def forward(self, pixels: Tensor) -> Tensor:
        probabilities: Tensor = self.head(self.features(pixels))
        return probabilities


def assemble(
    network: Network, views: Sequence[str], svm: QuadraticSvm | None, recipe: Recipe
) -> DamageModel:
    """Without an SVM, the network's own last layers classify. Unread bands are not run."""
    if svm:
        view_of = np.repeat(views, FEATURE_COUNT)
        views = [view for view in views if view == RAW or view in view_of[svm.selected]]
        svm = svm.renumbered(np.flatnonzero(np.isin(view_of, views)))
    head = SvmHead(svm) if svm else nn.Sequential(copy.deepcopy(network.classifier), nn.Softmax(1))
    return DamageModel(ViewFeatures(network, views, recipe), head).eval()


def infer(module: nn.Module, batch: Pixels | NDArray[np.float32]) -> NDArray[np.float32]:
    """Run one batch through a module in evaluation mode, on the device where the module is."""
    device = next(module.parameters()).device
    with torch.inference_mode():
        output: Tensor = module.eval()(torch.from_numpy(batch).to(device))
    return output.cpu().numpy()


def _buffer(array: ArrayLike) -> Tensor:
    return nn.Buffer(torch.from_numpy(np.ascontiguousarray(array, np.float32)))
