"""Skipping tests whose outside parts are missing, except where they are required."""

import importlib
import os

import pytest


def missing(reason):
    if os.environ.get("RUBBLESCOPE_REQUIRE_ALL"):
        pytest.fail(f"{reason}, and RUBBLESCOPE_REQUIRE_ALL allows no skip")
    pytest.skip(reason)


def importable(name):
    try:
        return importlib.import_module(name)
    except ImportError:
        missing(f"{name} is not installed")
