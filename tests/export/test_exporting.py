import shutil
import zipfile

import numpy as np
import onnx
import pytest
import torch

from rubblescope import Classifier, UsageError
from rubblescope_export import export_bundle, exporting
from rubblescope_export.dense import DenseFeatures, dense_model
from rubblescope_export.errors import ExportError
from rubblescope_export.gate import Gate, OverBudgetError
from rubblescope_export.probes import draw_candidates
from rubblescope_export.tracing import trace, trace_dense
from rubblescope_trainer.evaluation import evaluate
from rubblescope_trainer.model import ViewFeatures, infer
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.run_folder import RunFolder
from support.rtx import build_every_engine


@pytest.mark.parametrize("views", ["auto", "all"])
def test_each_graph_is_valid_portable_and_measured(tiny_bundle, tiny_data, views):
    bundle = tiny_bundle(views)
    made = {"fp32.onnx", "fp16.onnx", "int8-cpu.onnx", "int8-trt.onnx"}
    assert made <= set(bundle.manifest.graphs)
    twins = {*bundle.manifest.graphs, *bundle.manifest.left_out} - made
    assert twins == {"dense-int8-cpu.onnx", "dense-int8-trt.onnx"}
    assert len(build_every_engine(bundle)) >= 3
    for name, graph in bundle.manifest.graphs.items():
        model = onnx.load_from_string(bundle.read(name))
        onnx.checker.check_model(model, full_check=True)
        assert (model.ir_version, [(o.domain, o.version) for o in model.opset_import]) == (
            8,
            [("", 17)],
        )
        assert model.graph.input[0].type.tensor_type.elem_type == onnx.TensorProto.UINT8
        assert graph.metrics["images"] == 12
        assert graph.metrics["agreement"] > 0.9
        assert graph.measured_by == "onnxruntime"
    for precision in ("fp32", "fp16", "int8"):
        assert evaluate(bundle.path, tiny_data, precision).metrics.macro_f1 > 0.9


def test_views_share_one_copy_of_the_weights_and_every_member_is_hashed(tiny_bundle):
    bundle = tiny_bundle("auto")
    assert len(bundle.read("fp32.onnx")) < 7e6
    with zipfile.ZipFile(bundle.path) as archive:
        assert set(archive.namelist()) == {"manifest.json", *bundle.manifest.sha256}


def test_the_gate_stops_a_wrong_graph(tiny_run):
    run = RunFolder(tiny_run("auto"))
    wrong = run.model()
    wrong.head.constant += torch.tensor([9.0, 0, 0])
    gate, graph = Gate(run.model(), run.plan()), trace(wrong, 64).SerializeToString()
    with pytest.raises(ExportError, match="differs from the trained model"):
        gate.admit("fp32.onnx", graph)
    with pytest.raises(OverBudgetError, match="top class"):
        gate.admit("int8-cpu.onnx", graph)


def test_a_graph_over_its_budget_is_left_out_with_the_reason(tiny_run, tmp_path, monkeypatch):
    wrong = RunFolder(tiny_run("auto")).model()
    wrong.head.constant += torch.tensor([9.0, 0, 0])
    traced = trace(wrong, 64)
    for budget in ("MAX_DENSE_F1_LOSS", "MAX_RECALL_LOSS", "MAX_WIDE_LOSS"):
        monkeypatch.setattr(f"rubblescope_export.gate.{budget}", 1)
    monkeypatch.setitem(exporting._MAKERS, "int8-cpu.onnx", lambda _: traced)
    monkeypatch.setitem(exporting._MAKERS, "int8-trt.onnx", lambda _: onnx.ModelProto())
    bundle = export_bundle(tiny_run("auto"), tmp_path / "m.rsb")
    manifest = bundle.manifest
    assert list(manifest.graphs) == ["fp32.onnx", "fp16.onnx", "dense-fp32.onnx", "dense-fp16.onnx"]
    assert not [member for member in manifest.sha256 if "int8" in member]
    assert "top class" in manifest.left_out["int8-cpu.onnx"]
    assert "cannot load" in manifest.left_out["int8-trt.onnx"]
    assert len(build_every_engine(bundle)) == 4
    classifier = Classifier.load(bundle.path)
    assert len(classifier.scan(draw_candidates(300)[0], 3, 2)) == 6
    assert (classifier.precision, classifier.tile_scorer.is_dense) == ("fp32", True)


def test_a_dense_graph_that_needs_a_border_around_damage_is_refused(tiny_run, monkeypatch):
    run = RunFolder(tiny_run("auto"))
    plan, gate = run.plan(), Gate(run.model(), run.plan())
    truth = np.eye(3, dtype=np.float32)[plan.split.class_numbers(plan.split.val)]
    monkeypatch.setattr("rubblescope_export.gate.score_in_mosaics", lambda *_: truth)
    blind = dense_model(run.model(), run.svm(), 64)
    blind.head.constant[plan.split.classes.index("normal")] += 1e9
    with pytest.raises(OverBudgetError, match=r"0\.0% of damage that is wider than a tile"):
        gate.admit("dense-fp32.onnx", trace_dense(blind, 64).SerializeToString(), 64)


def test_a_tile_without_neighbours_has_the_features_of_its_crop(tiny_run):
    network = RunFolder(tiny_run("auto")).network().eval()
    image = draw_candidates(64)[3:4]
    crop = infer(ViewFeatures(network, ["raw"], Recipe(input_size=64)), image)
    dense, _ = DenseFeatures(network, 2).eval()(torch.from_numpy(image))
    np.testing.assert_allclose(dense.detach()[:, 0, 0], crop, atol=1e-4)


def test_moved_data_is_found_and_gives_the_same_bundle(tiny_run, tiny_bundle, tiny_data, tmp_path):
    moved = shutil.copytree(tiny_data, tmp_path / "moved")
    again = export_bundle(tiny_run("auto"), tmp_path / "m.rsb", data=moved)
    assert again.sha256 == tiny_bundle("auto").sha256
    shutil.rmtree(moved / "fire")
    with pytest.raises(ExportError, match=r"missing.*--data"):
        export_bundle(tiny_run("auto"), tmp_path / "m.rsb", data=moved)


def test_a_slip_in_out_overwrites_nothing(tiny_run):
    with pytest.raises(UsageError, match=r"\.rsb"):
        export_bundle(tiny_run("auto"), tiny_run("auto") / "run.json")
