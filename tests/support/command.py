"""Calling the command line as a user does."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "rubblescope_cli"]


def without(*modules):
    """The command line, in a Python that lacks these modules."""
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({modules})); import rubblescope_cli.__main__"
    )
    return [sys.executable, "-c", script]


def rubblescope(*arguments, status=0, command=COMMAND, **options):
    done = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )
    assert "Traceback" not in done.stderr
    assert done.returncode == status, done.stderr
    return done


def objects(text):
    return [json.loads(line) for line in text.splitlines()]
