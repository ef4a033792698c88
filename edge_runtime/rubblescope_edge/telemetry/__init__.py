"""Poses from autopilots, receivers and their logs."""
