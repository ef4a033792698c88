"""The contract: each network trains, exports, is explained and flies by the same code."""

import numpy as np
import onnx
import pytest
import torch

from rubblescope import Classifier, read_image
from rubblescope.resize import resize
from rubblescope_edge import Frame, Pipeline
from rubblescope_export import export_bundle
from rubblescope_export.explaining import Explainer
from rubblescope_trainer.planning import plan_run
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.run_folder import RunFolder
from rubblescope_trainer.training import train
from support.pictures import GREEN, RED, speckled, write
from support.rtx import build_every_engine

NETWORKS = ["attpool", "hybrid", "resnet50", "googlenet", "efficientnet_b0", "vit_tiny_patch16_224"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two")
    for seed, (label, colour) in enumerate([("fire", RED), ("normal", GREEN)] * 20):
        pixels = speckled(colour)
        pixels[seed, seed] += 1  # deep networks learn nothing harder from scratch in seconds
        write(folder / label / f"{seed // 2}.png", pixels)
    return folder


@pytest.mark.parametrize("name", NETWORKS)
def test_from_a_folder_to_an_alert(name, data, tmp_path):
    recipe = Recipe(model=name, init="scratch", epochs=2, input_size=64, max_features=16)
    assert len(train(plan_run(data, recipe), tmp_path).views) >= 2
    bundle = export_bundle(tmp_path, tmp_path / "m.rsb")
    assert all(member.startswith("dense-") for member in bundle.manifest.left_out)
    assert {"fp32.onnx", "fp16.onnx", "int8-trt.onnx"} <= set(build_every_engine(bundle))
    nodes = onnx.load_from_string(bundle.read("int8-cpu.onnx")).graph.node
    assert any(node.op_type == "QuantizeLinear" for node in nodes)
    classifier = Classifier.load(bundle.path, "onnxruntime")
    assert classifier.precision == "int8"

    fire, lawn = (read_image(data / label / "0.png") for label in ("fire", "normal"))
    with Pipeline(classifier) as pipeline:
        frames = (Frame(pixels) for pixels in (lawn, fire))
        assert [[alert.label for alert in pipeline.process(f)] for f in frames] == [[], ["fire"]]
    heat = Explainer(bundle.path).explain(fire, "fire").heat
    np.testing.assert_allclose(heat, grad_cam(RunFolder(tmp_path).model(), fire), atol=0.02)


@pytest.mark.parametrize("kind", ["all", "softmax"])
def test_grad_cam_of_nine_views_and_of_a_network_alone(kind, tiny_run, data, tmp_path):
    run = tiny_run("all") if kind == "all" else tmp_path
    if kind == "softmax":
        recipe = Recipe.named("paper", model="hybrid", epochs=2, input_size=64)
        train(plan_run(data, recipe), run)
        assert "svm.npz" not in export_bundle(run, run / "m.rsb").manifest.sha256
    picture = read_image(data / "fire/1.png")
    found = Explainer(run).explain(picture, "Fire")
    np.testing.assert_allclose(found.heat, grad_cam(RunFolder(run).model(), picture), atol=0.05)
    assert found.overlay(picture).shape == picture.shape


def grad_cam(model, picture):
    """Of the first class, by autograd. The softmax's input is found in its backward graph."""
    maps = []
    model.features.network.body.register_forward_hook(lambda *call: maps.append(call[-1]))
    probabilities = model(torch.from_numpy(resize(picture, 64)[None]))
    [(logits, index)] = probabilities.grad_fn.next_functions
    first = torch.zeros_like(probabilities).index_fill(1, torch.tensor(0), 1)
    edge = torch.autograd.graph.GradientEdge(logits, index)
    [gradient] = torch.autograd.grad([edge], maps[0], [first])
    heat = (gradient[0].mean((1, 2), keepdim=True) * maps[0][0]).sum(0).relu().detach()
    return heat / heat.max().clamp(min=1e-12)
