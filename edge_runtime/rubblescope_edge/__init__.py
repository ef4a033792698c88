"""The on-board runtime: frames in, journalled and published alerts out."""

from rubblescope_edge.flushing import flush
from rubblescope_edge.frames import Fix, Frame, Unreadable
from rubblescope_edge.pipeline import Pipeline, Summary
from rubblescope_edge.sources import open_source

__all__ = ["Fix", "Frame", "Pipeline", "Summary", "Unreadable", "flush", "open_source"]
