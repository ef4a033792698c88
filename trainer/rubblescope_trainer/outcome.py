"""What a run found. Its folder and its bundle both keep this record."""

from pydantic import BaseModel

from rubblescope_trainer.metrics import Metrics

BUNDLE_MEMBER = "training.json"


class Epoch(BaseModel):
    """The network's own figures, without the SVM. Those of training are on augmented images."""

    loss: float
    accuracy: float
    val_loss: float
    val_accuracy: float


class Rival(BaseModel):
    """What one classifier scores on the validation images."""

    accuracy: float
    macro_f1: float


class Outcome(BaseModel):
    """`result.json`. It is written last, and marks the run as finished."""

    pretrained: bool = True
    """Whether the network started from trained weights."""
    epochs: list[Epoch] = []
    views: dict[str, int]
    inca_losses: dict[int, float]
    classifiers: dict[str, Rival] = {}
    thresholds: dict[str, float]
    validation: Metrics
