"""A bundle whose answers are known: blue is a flood, green is normal and red is a fire."""

import hashlib
import io
import json
import zipfile

import numpy as np
import onnx.parser

from rubblescope.backends import OnnxRuntimeBackend, Program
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
DENSE_GRAPH = """
<ir_version: 8, opset_import: ["": 17]>
colours (uint8[1, H, W, 3] pixels) => (float[1, R, C, 3] probabilities, float[1, Y, X, 3] heat)
<float gain = {0.05}> {
    floats = Cast <to = 1> (pixels)
    planes = Transpose <perm = [0, 3, 1, 2]> (floats)
    logits = Mul (planes, gain)
    cells = AveragePool <kernel_shape = [4, 4], strides = [4, 4]> (logits)
    tiles = AveragePool <kernel_shape = [8, 8], strides = [4, 4]> (cells)
    by_cell = Transpose <perm = [0, 2, 3, 1]> (cells)
    by_tile = Transpose <perm = [0, 2, 3, 1]> (tiles)
    heat = Softmax <axis = 3> (by_cell)
    probabilities = Softmax <axis = 3> (by_tile)
}
"""
PRECISIONS = {
    "fp32.onnx": "fp32",
    "fp16.onnx": "fp16",
    "int8-cpu.onnx": "int8",
    "int8-trt.onnx": "int8",
}


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def answers_of(model, images):
    program = Program(model.SerializeToString(), images.shape, images.shape)
    return OnnxRuntimeBackend(program, 1).run(images)[0]


def graph_entry(precision, **changes):
    entry = {"precision": precision, "metrics": {}, "measured_by": "nothing"}
    return entry | {"thresholds": {"flood": 0.6, "fire": 0.3}} | changes


def onnx_file(text, name):
    model = onnx.parser.parse_model(text)
    model.doc_string = name
    return model.SerializeToString()


def write_colour_bundle(path, members=None, dense=True, **manifest_changes):
    graphs = {name: graph_entry(precision) for name, precision in PRECISIONS.items()}
    usual = {name: onnx_file(GRAPH, name) for name in graphs}
    usual |= {f"probes/{name}.npy": npy(np.eye(3)) for name in graphs}
    usual["probes/inputs.npy"] = npy([plain(colour, 32, 32) for colour in (BLUE, GREEN, RED)])
    for name in ("dense-int8-cpu.onnx", "dense-int8-trt.onnx") if dense else ():
        graphs[name] = graph_entry("int8", tile_px=32)
        usual |= {name: onnx_file(DENSE_GRAPH, name), f"probes/{name}.npy": npy(np.eye(3))}
    members = usual | (members or {})
    manifest = {
        "format_version": 1,
        "network": "colours",
        "classes": ["flood", "normal", "fire"],
        "alert_classes": ["flood", "fire"],
        "input_size": 32,
        "views": {"raw": 3},
        "graphs": graphs,
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in members.items()},
    } | manifest_changes
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (members | {"manifest.json": json.dumps(manifest)}).items():
            archive.writestr(name, content)
    return path
