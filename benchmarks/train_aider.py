"""Default training on AIDER: its time, and the INT8 bundle's macro-F1 on the test split."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

TARGET_MINUTES = 30
TARGET_MACRO_F1 = 0.90


def rubblescope(*arguments: object) -> dict:
    """Run a command, and give the object that it prints."""
    command = [sys.executable, "-m", "rubblescope_cli", *map(str, arguments), "--json"]
    return json.loads(subprocess.check_output(command))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("aider", type=Path, help="the folder with train, val and test")
    parser.add_argument("run", type=Path, help="a new run folder")
    arguments = parser.parse_args()
    if arguments.run.exists():
        parser.error(f"{arguments.run} exists, and a resumed run cannot be timed")
    start = time.monotonic()
    rubblescope("train", arguments.aider, "--out", arguments.run)
    minutes = (time.monotonic() - start) / 60
    bundle = arguments.run / "model.rsb"
    rubblescope("export", arguments.run, "--out", bundle)
    macro_f1 = rubblescope("evaluate", bundle, arguments.aider, "--precision", "int8")["macro_f1"]
    print(f"Training: {minutes:.1f} minutes (target: at most {TARGET_MINUTES})")
    print(f"INT8 macro-F1 on test: {macro_f1:.3f} (target: at least {TARGET_MACRO_F1})")
    return 0 if minutes <= TARGET_MINUTES and macro_f1 >= TARGET_MACRO_F1 else 1


if __name__ == "__main__":
    sys.exit(main())
