"""An export from start to end: trace, quantize, measure, write."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx

from rubblescope.backends import OnnxRuntimeBackend, TensorRtBackend
from rubblescope.bundle import SEEN_IMAGES, Bundle
from rubblescope.errors import BackendError, UsageError
from rubblescope.manifest import DENSE_PREFIX, FP16, FP32, INT8_CPU, INT8_TRT, Manifest
from rubblescope_export import mosaics
from rubblescope_export.bundle_writing import npy, write_bundle
from rubblescope_export.dense import dense_model
from rubblescope_export.errors import ExportError
from rubblescope_export.gate import Gate, OverBudgetError, Passed
from rubblescope_export.half_precision import to_fp16
from rubblescope_export.probes import probe_members
from rubblescope_export.quantization import Quantizer
from rubblescope_export.tracing import trace, trace_dense
from rubblescope_trainer.outcome import BUNDLE_MEMBER
from rubblescope_trainer.run_folder import RunFolder
from rubblescope_trainer.samples import Sample, digest_of, load_batches
from rubblescope_trainer.splitting import balanced_subset

CALIBRATION_IMAGES = 400

_MAKERS: dict[str, Callable[[Quantizer], onnx.ModelProto]] = {
    FP32: lambda source: source.fp32,
    FP16: lambda source: to_fp16(source.equalized),
    INT8_CPU: Quantizer.for_cpu,
    INT8_TRT: Quantizer.for_tensorrt,
}


def export_bundle(
    run_dir: Path,
    out: Path,
    *,
    data: Path | None = None,
    negatives: Path | None = None,
    credit: str = "",
    notice: str = "",
) -> Bundle:
    """Write the model of a finished run to `out`. `data` and `negatives` name moved folders."""
    if out.suffix.lower() != ".rsb" or out.is_dir():
        raise UsageError(f"--out must name a file that ends in .rsb, not {out}")
    run = RunFolder(run_dir)
    plan, model = run.plan().relocated(data, negatives), run.model()
    outcome, size = run.outcome(), plan.recipe.input_size
    calibration = balanced_subset(plan.split.train, CALIBRATION_IMAGES, plan.recipe.seed)
    _check_unchanged(calibration + plan.split.val)
    gate, passed, left_out = Gate(model, plan), dict[str, Passed](), dict[str, str]()

    def offer(name: str, source: Quantizer, tile_px: int | None = None) -> None:
        graph = _MAKERS[name.removeprefix(DENSE_PREFIX)](source).SerializeToString()
        try:
            passed[name] = gate.admit(name, graph, tile_px)
        except (OverBudgetError, BackendError) as error:
            if name == FP32:
                raise
            left_out[name] = str(error)

    batches = load_batches(calibration, size, "Loading", batch_size=4)
    source = Quantizer(trace(model, size), list(batches))
    for name in _MAKERS:
        offer(name, source)
    if dense := dense_model(model, run.svm(), size):
        layouts = mosaics.shuffled(range(len(calibration)))
        frames = mosaics.render(calibration, layouts, dense.tile_px, "Loading")
        source = Quantizer(trace_dense(dense, dense.tile_px), list(frames))
        for name in _flown_by_default(passed):
            offer(DENSE_PREFIX + name, source, dense.tile_px)
    manifest = Manifest(
        network=plan.recipe.model,
        classes=plan.split.classes,
        alert_classes=plan.alert_classes,
        input_size=size,
        views=outcome.views,
        graphs={name: each.graph for name, each in passed.items()},
        left_out=left_out,
        credit=credit,
        notice=notice,
    )
    members = {name: each.onnx for name, each in passed.items()} | probe_members(
        model, passed, size, len(manifest.classes)
    )
    members[SEEN_IMAGES] = npy(np.array(sorted(plan.split.digests), "S"))
    members[BUNDLE_MEMBER] = outcome.model_dump_json(indent=1).encode()
    if plan.recipe.head == "svm":
        members[run.svm_file.name] = run.svm_file.read_bytes()
    write_bundle(out, manifest, members)
    return Bundle(out)


def _flown_by_default(passed: dict[str, Passed]) -> list[str]:
    """On a CPU, and by TensorRT. Only these get a dense twin, which keeps the bundle small."""
    choices = (backend.graphs for backend in (OnnxRuntimeBackend, TensorRtBackend))
    return list(dict.fromkeys(next(name for name in some if name in passed) for some in choices))


def _check_unchanged(samples: list[Sample]) -> None:
    for path, digest in {sample.path: sample.digest for sample in samples}.items():
        if not path.is_file() or digest_of(path) != digest:
            raise ExportError(
                f"{path} is missing or has changed since training; if its folder has moved, give "
                "the new place with --data or --negatives"
            )
