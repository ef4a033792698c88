"""The settings of a training run."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Recipe(BaseModel):
    """Everything besides the data that decides what a run produces."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    model: str = "attpool"
    init: Literal["pretrained", "scratch"] = "pretrained"
    distill: bool = Field(default=True, description="Learn from DINOv2-small too. Not from scratch")
    views: Literal["auto", "raw", "all"] = "auto"
    epochs: int = Field(default=22, ge=1, le=10_000)
    batch_size: int = Field(default=16, ge=2, le=4096)
    input_size: int = Field(default=256, ge=64, le=1024)
    max_features: int = Field(default=256, ge=16, le=2304, description="Where INCA's loop stops")
    seed: int = Field(default=0, ge=0, lt=2**32)

    @property
    def pretrained(self) -> bool:
        """Whether the network starts from downloaded weights."""
        return self.init == "pretrained"

    @property
    def crop_size(self) -> int:
        """Training crops are 7/8 of a large input, so that things appear at their size in flight.

        Under 224 px, the lost detail costs more than that gains.
        """
        return min(self.input_size, max(224, self.input_size * 7 // 8))

    @property
    def has_teacher(self) -> bool:
        """Whether the run distils."""
        return self.pretrained and self.distill
