"""The exporter's error."""

from rubblescope.errors import RubblescopeError


class ExportError(RubblescopeError):
    """A run cannot be turned into a bundle that is right."""
