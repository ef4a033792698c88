"""OpenVINO on the CPU."""

import io
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from rubblescope import cache
from rubblescope.backends.backend import Probabilities, Program, is_installed, joined
from rubblescope.errors import BackendError, MissingExtraError, cause_of
from rubblescope.images import Pixels
from rubblescope.manifest import FP32, INT8_CPU


class OpenVinoBackend:
    """It runs an image at a time, since it compiles far better code for a fixed shape."""

    graphs: ClassVar[tuple[str, ...]] = (INT8_CPU, FP32)
    on_gpu: ClassVar[bool] = False

    def __init__(self, program: Program, threads: int | None) -> None:
        try:
            import openvino
        except ImportError as error:
            missing = MissingExtraError("this back end", error.name, "openvino")
            raise BackendError(str(missing)) from error
        settings = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads or 0,
            # Its default on newer processors is 16 bits, which is too coarse for the SVM.
            "INFERENCE_PRECISION_HINT": "f32",
            "ENABLE_CPU_PINNING": False,
        }
        try:
            core = openvino.Core()
            processor = core.get_property("CPU", "FULL_DEVICE_NAME")
            path = cache.path_for(
                "openvino", program.onnx, settings, openvino.__version__, processor
            )
            self._request = _compiled(core, program, settings, path).create_infer_request()
        except RuntimeError as error:
            raise BackendError(f"OpenVINO cannot load the graph: {_cause(error)}") from error
        self._turn = threading.Lock()

    @staticmethod
    def is_expected() -> bool:
        return is_installed("openvino")

    def run(self, pixels: Pixels) -> list[Probabilities]:
        try:
            with self._turn:
                return joined([[*self._request.infer([image[None]]).values()] for image in pixels])
        except RuntimeError as error:
            raise BackendError(f"OpenVINO cannot run the graph: {_cause(error)}") from error


def _compiled(core: Any, program: Program, settings: dict[str, Any], path: Path) -> Any:
    """Compiling takes most of a second, and reading the result a sixth of that."""
    if stored := cache.read(path):
        with suppress(RuntimeError):
            return core.import_model(stored, "CPU", settings)
    model = core.read_model(program.onnx)
    sides = zip(program.smallest[1:], program.largest[1:], strict=True)
    model.reshape([1, *(low if low == high else -1 for low, high in sides)])
    compiled = core.compile_model(model, "CPU", settings)
    compiled.export_model(stream := io.BytesIO())
    cache.write(path, stream.getvalue())
    return compiled


def _cause(error: Exception) -> str:
    """Its first lines only name its own source files."""
    return str(error).strip().rpartition("\n")[2] or cause_of(error)
