"""The second stage as the paper runs it: PyWavelets, the torch network and scikit-learn, apart."""

import cv2
import numpy as np
import pywt
import torch
from scipy.special import softmax
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

MEAN, STD = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 3, 1, 1)


def bands(image):
    found, low = {"raw": image.astype(float)}, image.astype(float)
    for level in range(1, 5):
        low, (horizontal, _, _) = pywt.dwt2(low, "haar", axes=(0, 1))
        found |= {f"LL{level}": low, f"LH{level}": horizontal}
    return found


def view_image(band, view, size, stretch):
    if view == "raw":
        return band
    if stretch:
        span = np.ptp(band)
        return cv2.resize((band - band.min()) * (255 / span if span > 1e-6 else 0), (size, size))
    band = band / 2 ** int(view[2])
    return band if view.startswith("LL") else np.clip(127.5 + 4 * band, 0, 255)


def features(network, images, views, stretch):
    """Views of one size pass as one batch, which is torch's best."""
    found, size, columns = [bands(image) for image in images], len(images[0]), []
    for group in [views] if stretch else [[view] for view in views]:
        bgr = np.float32([view_image(each[v], v, size, stretch) for each in found for v in group])
        inputs = torch.from_numpy(bgr).permute(0, 3, 1, 2).flip(1)
        with torch.inference_mode():
            columns.append(network((inputs / 255 - MEAN) / STD).reshape(len(images), -1))
    return torch.hstack(columns).double().numpy()


def fit_head(svm, train_features, train_labels):
    """Fit scikit-learn afresh. Only the selection, settings and calibration come from `svm`."""
    machine = SVC(C=svm.box, kernel="poly", degree=2, gamma=svm.gamma, coef0=1, tol=1e-6)
    pipeline = make_pipeline(StandardScaler(), OneVsRestClassifier(machine))
    pipeline.fit(train_features[:, svm.selected], train_labels)

    def probabilities(new_features):
        scores = pipeline.decision_function(new_features[:, svm.selected])
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
        return softmax(svm.slope * scores + svm.offsets, axis=1)

    return probabilities
