import shutil
import zipfile

import onnx
import pytest
import torch

from rubblescope import UsageError
from rubblescope_export import export_bundle
from rubblescope_export.errors import ExportError
from rubblescope_export.gate import Gate
from rubblescope_export.tracing import trace
from rubblescope_trainer.evaluation import evaluate
from rubblescope_trainer.run_folder import RunFolder


@pytest.mark.parametrize("views", ["auto", "all"])
def test_each_graph_is_valid_portable_and_measured(tiny_bundle, tiny_data, views):
    bundle = tiny_bundle(views)
    assert list(bundle.manifest.graphs) == ["fp32.onnx", "int8-cpu.onnx"]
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
        assert evaluate(bundle.path, tiny_data, graph.precision).metrics.macro_f1 > 0.9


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
        gate.measure(graph, "fp32")
    assert not gate.measure(graph, "int8").within_budget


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
