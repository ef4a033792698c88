"""The trainer's errors."""

from rubblescope.errors import RubblescopeError


class DataError(RubblescopeError):
    """A folder of images cannot be trained on or scored."""


class RunError(RubblescopeError):
    """A run cannot start, continue or be read."""
