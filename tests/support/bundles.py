"""A bundle whose answers are known: blue is a flood, green is normal and red is a fire."""

import hashlib
import io
import json
import zipfile

import numpy as np
import onnx.parser

from support.pictures import BLUE, GREEN, RED, plain

GRAPH = """
<ir_version: 8, opset_import: ["": 17]>
colours (uint8[N, 32, 32, 3] pixels) => (float[N, 3] probabilities) <float gain = {0.05}> {
    floats = Cast <to = 1> (pixels)
    means = ReduceMean <axes = [1, 2], keepdims = 0> (floats)
    logits = Mul (means, gain)
    probabilities = Softmax <axis = 1> (logits)
}
"""


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def graph_entry(precision, **changes):
    entry = {"precision": precision, "metrics": {}, "measured_by": "nothing", "within_budget": True}
    return entry | {"thresholds": {"flood": 0.6, "fire": 0.3}} | changes


def write_colour_bundle(path, members=None, **manifest_changes):
    graph = onnx.parser.parse_model(GRAPH).SerializeToString()
    members = {
        "fp32.onnx": graph,
        "int8-cpu.onnx": graph,
        "probes/inputs.npy": npy([plain(colour, 32, 32) for colour in (BLUE, GREEN, RED)]),
        "probes/fp32.onnx.npy": npy(np.eye(3)),
        "probes/int8-cpu.onnx.npy": npy(np.eye(3)),
    } | (members or {})
    manifest = {
        "format_version": 1,
        "network": "colours",
        "classes": ["flood", "normal", "fire"],
        "alert_classes": ["flood", "fire"],
        "input_size": 32,
        "views": {"raw": 3},
        "graphs": {"fp32.onnx": graph_entry("fp32"), "int8-cpu.onnx": graph_entry("int8")},
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in members.items()},
    } | manifest_changes
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return path
