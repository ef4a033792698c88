"""Our figures for the papers' comparisons. Each prints table rows, and resumes when run again."""

import argparse
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from rubblescope.images import list_images
from rubblescope_trainer.evaluation import Evaluation, evaluate
from rubblescope_trainer.haar import RAW
from rubblescope_trainer.metrics import Metrics, measure
from rubblescope_trainer.model import ViewFeatures, assemble, infer
from rubblescope_trainer.planning import plan_run
from rubblescope_trainer.recipe import Recipe
from rubblescope_trainer.run_folder import RunFolder
from rubblescope_trainer.samples import infer_all
from rubblescope_trainer.second_stage import fit_second_stage
from rubblescope_trainer.svm import Labelled
from rubblescope_trainer.training import train

TARGET_METU_ACCURACY = 0.986
TARGET_RANDOM_SPLIT_F1 = 0.975

CRACKS = {"input_size": 180, "head": "softmax", "distill": False}
# What fits in about ten minutes on one core. GoogLeNet's weights are not on the model hub.
CRACK_RECIPES = {
    "hybrid": Recipe.named("default", model="hybrid", epochs=10, **CRACKS),
    "resnet50": Recipe.named("default", model="resnet50", epochs=4, **CRACKS),
    "googlenet": Recipe.named("default", model="googlenet", init="scratch", epochs=6, **CRACKS),
}
VIEW_RECIPES = {
    "aider": Recipe(views="all", input_size=224, epochs=7),
    "ludian": Recipe(views="all", input_size=96, epochs=20, distill=False),
}


def link(folder: Path, **splits: Iterable[Path]) -> Path:
    """A data folder of links to these pictures, each in the class of its own folder."""
    for split, paths in splits.items():
        for number, path in enumerate(paths):
            place = folder / split / path.parent.name / f"{number}{path.suffix}"
            place.parent.mkdir(parents=True, exist_ok=True)
            if not place.exists():
                place.symlink_to(path.resolve())
    return folder


def labels_of(paths: np.ndarray) -> list[str]:
    return [path.parent.name for path in paths]


def metu_folds(data: Path, work: Path) -> list[Path]:
    paths = np.array(list_images(data / "metu"))
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(paths, labels_of(paths))
    return [
        link(work / f"metu-{number}", train=paths[rest], test=paths[fold])
        for number, (rest, fold) in enumerate(folds, 1)
    ]


def run(name: str, data: Path, recipe: Recipe, work: Path, alert_on=None) -> Evaluation:
    start, folder = time.monotonic(), work / "runs" / name
    train(plan_run(data, recipe, alert_on), folder)
    minutes, result = (time.monotonic() - start) / 60, evaluate(folder, data)
    row(f"{name}, {recipe.epochs} epochs, {minutes:.1f} min", result.metrics)
    return result


def row(name: str, metrics: Metrics) -> None:
    figures = f"{metrics.accuracy:.1%} | {metrics.macro_f1:.3f} | {metrics.weighted_f1:.3f}"
    print(f"| {name} | {metrics.images} | {figures} |", flush=True)


def folds(data: Path, work: Path) -> None:
    recipe = CRACK_RECIPES["hybrid"]
    results = [run(f"hybrid-{fold.name}", fold, recipe, work) for fold in metu_folds(data, work)]
    accuracy = np.mean([result.metrics.accuracy for result in results])
    print(f"Five folds of metu: {accuracy:.1%} (target: {TARGET_METU_ACCURACY:.1%})")


def baselines(data: Path, work: Path) -> None:
    for folder in (metu_folds(data, work)[0], data / "sdnet"):
        for model, recipe in CRACK_RECIPES.items():
            run(f"{model}-{folder.name}", folder, recipe, work)


def views(data: Path, work: Path) -> None:
    """One network serves all three classifiers."""
    for name, recipe in VIEW_RECIPES.items():
        alert_on = ["collapsed"] if name == "ludian" else None
        test = run(f"nine-views-{name}", data / name, recipe, work, alert_on).samples
        folder, raw = RunFolder(work / "runs" / f"nine-views-{name}"), Recipe(views="raw")
        split, network, size = folder.plan().split, folder.network(), recipe.input_size
        raw = raw.model_copy(update={"input_size": size})
        extract = partial(infer, ViewFeatures(network, [RAW], raw))
        sets = [
            Labelled(infer_all(extract, part, size, "Features"), split.class_numbers(part))
            for part in (split.train, split.val)
        ]
        svm = fit_second_stage(*sets, [RAW], raw).svm
        for title, head in (("network alone", None), ("SVM on the raw view", svm)):
            model = assemble(network, [RAW], head, raw)
            probabilities = infer_all(partial(infer, model), test, size, "Scoring")
            row(
                f"{title}, {name}",
                measure(probabilities, [s.label for s in test], split.classes, {}),
            )
        print(f"Features per view: {folder.outcome().views}")


def random_split(data: Path, work: Path) -> None:
    """The published protocol. It leaks scenes and trains on test images: never ship its model."""
    paths = np.array(list_images(data / "aider"))
    rest, test = train_test_split(paths, test_size=0.33, stratify=labels_of(paths), random_state=0)
    rest, val = train_test_split(rest, test_size=0.1, stratify=labels_of(rest), random_state=0)
    folder = link(work / "aider-random", train=sorted(rest), val=sorted(val), test=sorted(test))
    f1 = run("leaky-aider", folder, Recipe(), work).metrics.weighted_f1
    print(f"Weighted F1, with leaking scenes: {f1:.3f} (target: {TARGET_RANDOM_SPLIT_F1})")


def main() -> None:
    parts = {part.__name__: part for part in (folds, baselines, views, random_split)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds aider/, ludian/, metu/ and sdnet/")
    parser.add_argument("work", type=Path, help="a folder for the runs")
    parser.add_argument("parts", nargs="+", choices=parts)
    arguments = parser.parse_args()
    print("| Run | Test images | Accuracy | Macro-F1 | Weighted F1 |\n|---|---|---|---|---|")
    for name in arguments.parts:
        parts[name](arguments.data, arguments.work)


if __name__ == "__main__":
    main()
