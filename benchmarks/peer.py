"""YOLO26n-cls with random weights, which are as fast as trained ones."""

import os
import sys
from contextlib import redirect_stdout
from pathlib import Path

import cv2
import numpy as np

from timing import Subject

SIZE = 224


def export(folder: Path) -> Path:
    """Its ONNX file. This also turns off its analytics and its installer, and NNCF's reports."""
    os.environ.update(YOLO_AUTOINSTALL="false", YOLO_OFFLINE="true", YOLO_CONFIG_DIR=str(folder))
    os.environ.update(NNCF_CI="1")
    os.chdir(folder)  # it exports into the working folder
    threads = cv2.getNumThreads()
    with redirect_stdout(sys.stderr):
        from ultralytics import YOLO, settings

        settings.update(sync=False)
        exported = YOLO("yolo26n-cls.yaml").export(format="onnx", imgsz=SIZE)
    cv2.setNumThreads(threads)  # its import turns them off for the whole process
    return folder / exported


def predictor(onnx: Path) -> Subject:
    """`predict`, with its default settings."""
    from ultralytics import YOLO

    model = YOLO(onnx, task="classify")
    return lambda frame: model.predict(frame, imgsz=SIZE, device="cpu", verbose=False)


def bare_models(onnx: Path) -> dict[str, Subject]:
    """The model alone on one thread, in each precision that each library has on this machine."""
    import nncf
    import onnxruntime
    import openvino
    from onnxruntime import quantization

    images = np.random.default_rng(0).random((8, 1, 3, SIZE, SIZE), np.float32)

    class Calibration(quantization.CalibrationDataReader):
        feeds = iter({"images": image} for image in images)

        def get_next(self):
            return next(self.feeds, None)

    def on_onnxruntime(path: Path) -> Subject:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        return lambda _: session.run(None, {"images": images[0]})

    def on_openvino(model: openvino.Model, precision: str | None = None) -> Subject:
        settings = {"PERFORMANCE_HINT": "LATENCY", "INFERENCE_NUM_THREADS": 1}
        settings |= {"INFERENCE_PRECISION_HINT": precision} if precision else {}
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        return lambda _: request.infer([images[0]], share_inputs=True, share_outputs=True)

    core, int8 = openvino.Core(), onnx.with_suffix(".int8.onnx")
    with redirect_stdout(sys.stderr):
        unsigned = quantization.QuantType.QUInt8
        quantization.quantize_static(
            onnx, int8, Calibration(), per_channel=True, activation_type=unsigned
        )
        by_nncf = nncf.quantize(core.read_model(onnx), nncf.Dataset(list(images)), subset_size=8)
    models = {
        "onnxruntime fp32": on_onnxruntime(onnx),
        "onnxruntime int8": on_onnxruntime(int8),
        "openvino fp32": on_openvino(core.read_model(onnx), "f32"),
        "openvino int8": on_openvino(by_nncf),
    }
    if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        models["openvino bf16"] = on_openvino(core.read_model(onnx), "bf16")
    return {f"YOLO26n-cls, {name}": model for name, model in models.items()}
