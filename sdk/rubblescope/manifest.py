"""What a bundle says about itself."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rubblescope.names import Text

FORMAT_VERSION = 1

FP32, FP16, INT8_CPU, INT8_TRT = "fp32.onnx", "fp16.onnx", "int8-cpu.onnx", "int8-trt.onnx"
DENSE_PREFIX = "dense-"

Precision = Literal["fp32", "fp16", "int8"]
Share = Annotated[float, Field(ge=0, le=1)]


class Graph(BaseModel):
    """One ONNX file of a bundle, with what it scored on validation images."""

    model_config = ConfigDict(frozen=True)

    precision: Precision
    thresholds: dict[str, Share] = Field(description="Probability at which each class alerts")
    sure: Share = Field(default=1, description="What its best tenth of damage images reach")
    metrics: dict[str, float | None] = Field(description="Figures on the validation images")
    measured_by: Text = Field(description="The back end that gave the figures")
    tile_px: int | None = Field(
        default=None, ge=16, le=1024, multiple_of=2, description="A tile's side in a dense graph"
    )


class Manifest(BaseModel):
    """`manifest.json`. Unknown keys are ignored, so additions need no new format version."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    network: Text
    classes: list[Text] = Field(min_length=2)
    alert_classes: list[Text] = Field(min_length=1)
    input_size: int = Field(ge=16, le=4096)
    views: dict[Text, int] = Field(description="Features that the SVM takes from each view")
    graphs: dict[Text, Graph] = Field(min_length=1, description="By the name of their member")
    left_out: dict[Text, str] = Field(default_factory=dict, description="Why a graph is missing")
    credit: str = Field(default="", description="Whose data the model was trained on")
    notice: str = Field(default="", description="Shown to whoever flies the model")
    sha256: dict[str, str] = Field(default_factory=dict, description="Of every other member")

    def dense_twin(self, member: str) -> str | None:
        """The dense graph of the same precision and target, if there is one."""
        return DENSE_PREFIX + member if DENSE_PREFIX + member in self.graphs else None

    @model_validator(mode="after")
    def _check_classes(self) -> "Manifest":
        if len(set(self.classes)) < len(self.classes):
            raise ValueError("a class is named twice")
        if not set(self.alert_classes) <= set(self.classes):
            raise ValueError("an alert class is not among the classes")
        if any(set(graph.thresholds) != set(self.alert_classes) for graph in self.graphs.values()):
            raise ValueError("each graph needs one threshold per alert class")
        for name, graph in self.graphs.items():
            if name.startswith(DENSE_PREFIX) != bool(graph.tile_px):
                raise ValueError("tile_px goes with the dense graphs, and only with them")
        return self
