"""The paper's comparison of classifiers, on the features that INCA chose."""

import warnings

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from rubblescope_trainer.outcome import Rival
from rubblescope_trainer.svm import Labelled, QuadraticSvm


def compare_classifiers(
    train: Labelled, val: Labelled, svm: QuadraticSvm, seed: int
) -> dict[str, Rival]:
    """The SVM's five rivals, untuned, at about the presets of MATLAB's Classification Learner."""
    x, x_val = ((data.features[:, svm.selected] - svm.mean) / svm.scale for data in (train, val))
    tree = DecisionTreeClassifier(max_features="sqrt")
    rivals = {
        "Decision tree": DecisionTreeClassifier(max_leaf_nodes=101, random_state=seed),
        "Linear discriminant": LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.01),
        "k-nearest neighbours": KNeighborsClassifier(1),
        "Neural network": MLPClassifier(25, max_iter=100, random_state=seed),
        "Bagged trees": BaggingClassifier(tree, 30, random_state=seed),
    }
    if len(x) <= len(svm.intercept):  # it needs a class with two images
        del rivals["Linear discriminant"]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that a rival has not converged shows in its figures
        return {
            name: rate(rival.fit(x, train.labels).predict(x_val), val.labels)
            for name, rival in rivals.items()
        }


def rate(guesses: NDArray[np.int64], labels: NDArray[np.int64]) -> Rival:
    """A classifier's figures, from the class numbers that it gives."""
    macro_f1 = f1_score(labels, guesses, labels=np.unique(labels), average="macro")
    return Rival(accuracy=float(np.mean(guesses == labels)), macro_f1=macro_f1)
