"""Turn a run folder into a bundle of measured ONNX graphs."""

from rubblescope_export.exporting import export_bundle

__all__ = ["export_bundle"]
