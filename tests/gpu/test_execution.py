"""The starter on a real GPU. `make test-gpu` runs this alone, with no torch."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rubblescope import Bundle, Classifier
from rubblescope.backends import BACKENDS
from rubblescope.bundle import PROBE_INPUTS
from rubblescope.resize import resize
from rubblescope.runner import PROBE_TOLERANCE
from rubblescope.tiling import tile_grid
from support.pictures import landscape

pytestmark = pytest.mark.gpu


@pytest.fixture(scope="module")
def town():
    """A drawing, with the probes along its top for answers of several classes."""
    frame, probes = landscape(0, 1920, 1080), Bundle().read_array(PROBE_INPUTS)
    frame[:216, :852] = resize(np.hstack(probes), (852, 216))
    return frame


def load(backend, precision=None):
    is_required = backend == "tensorrt" and os.environ.get("RUBBLESCOPE_REQUIRE_GPU")
    if not (is_required or BACKENDS[backend].is_expected()):
        pytest.skip(f"{backend} is not installed")
    return Classifier.load(backend=backend, precision=precision)


@pytest.mark.parametrize(
    ("backend", "precision"),
    [("tensorrt", each) for each in ("int8", "fp16", "fp32")]
    + [("onnxruntime-cuda", each) for each in ("fp16", "fp32")],
)
def test_every_batch_size_from_other_threads_agrees_with_the_cpu(backend, precision, town):
    gpu, cpu = load(backend, precision), Classifier.load(backend="onnxruntime", precision="fp32")
    size = cpu.bundle.manifest.input_size
    images = np.stack([resize(box.cut(town), size) for box in tile_grid(1920, 1080, 5)])
    # Enough of one size in a row for a CUDA graph, and more than the engine takes at once.
    parts = np.split(images, [*range(1, 9), 11, 13, 15, 17, 19])
    with ThreadPoolExecutor(1) as elsewhere:
        answers = np.concatenate(list(elsewhere.map(gpu.probabilities, parts)))
    errors = np.abs(answers - cpu.probabilities(images)).max(axis=1)
    assert np.quantile(errors, 0.9) <= PROBE_TOLERANCE[precision]


@pytest.mark.parametrize("grid", [(8, 6), (1, 1), (23, 12)])
def test_the_dense_engine_agrees_with_the_cpu(grid, town):
    gpu, cpu = load("tensorrt"), Classifier.load(backend="onnxruntime")
    ours, theirs = (
        np.array([[*t.scores.values()] for t in c.scan(town, *grid)]) for c in (gpu, cpu)
    )
    assert gpu.tile_scorer.is_dense, gpu.fallbacks
    assert np.quantile(np.abs(ours - theirs).max(axis=1), 0.9) <= PROBE_TOLERANCE["int8"]


def test_a_second_load_builds_nothing_and_auto_has_nothing_to_report(caplog):
    load("tensorrt")
    caplog.clear()
    assert not Classifier.load().fallbacks
    assert "Building" not in caplog.text
