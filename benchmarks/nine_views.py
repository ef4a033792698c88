"""A nine-view bundle, and the starter, beside that model as the paper runs it."""

import argparse
import sys
from pathlib import Path

import numpy as np
import torch

import reference
from rubblescope import Classifier
from rubblescope_trainer.haar import VIEWS
from rubblescope_trainer.run_folder import RunFolder
from rubblescope_trainer.samples import load_batches
from timing import time_in_turns, verdict

TARGET_NINE_VIEWS, TARGET_STARTER = 8, 25


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path, help="a run folder that was trained with --views all")
    parser.add_argument("bundle", type=Path, help="its export")
    parser.add_argument("--threads", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    run = RunFolder(arguments.run)
    plan, network, svm = run.plan(), run.network().eval(), run.svm()
    images = next(load_batches(plan.split.val, plan.recipe.input_size, "Loading"))
    # scikit-learn is fitted on the run's support vectors, which gives it as many to go through.
    vectors = np.zeros((len(svm.support), len(VIEWS) * 256))
    vectors[:, svm.selected] = svm.support * svm.scale + svm.mean
    head = reference.fit_head(svm, vectors, svm.dual.argmax(axis=1))
    nine, starter = (
        Classifier.load(path, threads=arguments.threads) for path in (arguments.bundle, None)
    )
    subjects = {
        "the paper's way": lambda image: head(reference.features(network, [image], VIEWS, True)),
        "nine views": nine.classify,
        "the starter": starter.classify,
    }
    print(f"{nine.precision} on {nine.backend}; features per view: {nine.bundle.manifest.views}")
    paper_ms, nine_ms, starter_ms = time_in_turns(subjects, images, rounds=4).values()
    met = verdict("Nine views", paper_ms / nine_ms, TARGET_NINE_VIEWS)
    return 0 if verdict("The starter", paper_ms / starter_ms, TARGET_STARTER) and met else 1


if __name__ == "__main__":
    sys.exit(main())
