"""An export from start to end: trace, quantize, measure, write."""

from pathlib import Path

import numpy as np

from rubblescope.backends import BACKENDS
from rubblescope.bundle import PROBE_INPUTS, SEEN_IMAGES, Bundle, probe_outputs
from rubblescope.errors import UsageError
from rubblescope.manifest import Manifest, Precision
from rubblescope_export.bundle_writing import npy, write_bundle
from rubblescope_export.errors import ExportError
from rubblescope_export.gate import BACKEND, Gate
from rubblescope_export.probes import choose_probes, draw_candidates
from rubblescope_export.quantization import quantize_for_cpu
from rubblescope_export.tracing import trace
from rubblescope_trainer.outcome import BUNDLE_MEMBER
from rubblescope_trainer.run_folder import RunFolder
from rubblescope_trainer.samples import Sample, digest_of, load_batches
from rubblescope_trainer.splitting import balanced_subset

CALIBRATION_IMAGES = 400
GRAPHS: dict[str, Precision] = {"fp32.onnx": "fp32", "int8-cpu.onnx": "int8"}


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

    fp32 = trace(model, size)
    int8 = quantize_for_cpu(fp32, list(load_batches(calibration, size, "Loading", batch_size=4)))
    files = dict(zip(GRAPHS, (fp32.SerializeToString(), int8.SerializeToString()), strict=True))
    gate = Gate(model, plan)
    manifest = Manifest(
        network=plan.recipe.model,
        classes=plan.split.classes,
        alert_classes=plan.alert_classes,
        input_size=size,
        views=outcome.views,
        graphs={name: gate.measure(files[name], GRAPHS[name]) for name in files},
        credit=credit,
        notice=notice,
    )
    extras = {
        SEEN_IMAGES: npy(np.array(sorted(plan.split.digests), "S")),
        BUNDLE_MEMBER: outcome.model_dump_json(indent=1).encode(),
    }
    if plan.recipe.head == "svm":
        extras[run.svm_file.name] = run.svm_file.read_bytes()
    write_bundle(out, manifest, files | _probes(files, size) | extras)
    return Bundle(out)


def _check_unchanged(samples: list[Sample]) -> None:
    for path, digest in {sample.path: sample.digest for sample in samples}.items():
        if not path.is_file() or digest_of(path) != digest:
            raise ExportError(
                f"{path} is missing or has changed since training; if its folder has moved, give "
                "the new place with --data or --negatives"
            )


def _probes(graphs: dict[str, bytes], size: int) -> dict[str, bytes]:
    candidates = draw_candidates(size)
    answers = {
        name: BACKENDS[BACKEND](graph, None).run(candidates) for name, graph in graphs.items()
    }
    chosen = choose_probes(list(answers.values()))
    members = {probe_outputs(name): npy(rows[chosen]) for name, rows in answers.items()}
    return {PROBE_INPUTS: npy(candidates[chosen])} | members
