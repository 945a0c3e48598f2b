"""Everything that the study fits, fitted on one fold's training datasets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from metasight.advisor.estimators import AbstractNet, MetaFeatureCleaner
from metasight.learners.learner import seeded

# scikit-learn's trees work in single precision, and their input check sums the matrix.
_LARGEST = 1e30

FeatureSet = Sequence[str] | Any


def paper_models() -> dict[str, Any]:
    scaled_svm = make_pipeline(StandardScaler(), SVR())
    return {
        "dt": DecisionTreeRegressor(),
        "rf": RandomForestRegressor(100, max_features=1 / 3),
        "svm": TransformedTargetRegressor(scaled_svm, transformer=StandardScaler()),
    }


@dataclass(frozen=True)
class FoldResult:
    """`predicted` is (feature sets, models, test datasets, learners)."""

    predicted: np.ndarray
    importance: pd.Series


def run_fold(
    features: pd.DataFrame,
    traditional: Sequence[str],
    training_scores: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    *,
    extra_sets: Mapping[str, FeatureSet],
    models: Mapping[str, Any],
    seed: int,
) -> FoldResult:
    """Predict the test datasets. Their scores are never passed in, so they cannot leak."""
    cleaned = _cleaned(features[list(traditional)], train)
    known = cleaned.iloc[train]
    abstract = AbstractNet(random_state=seed).fit(known, training_scores).transform(cleaned)
    names = [f"abstract_{at}" for at in range(abstract.shape[1])]
    latent = pd.DataFrame(abstract, cleaned.index, names)
    pca = make_pipeline(StandardScaler(), PCA(0.95, svd_solver="full")).fit(known)
    sets = {
        "abstract": latent,
        "traditional": cleaned,
        "hybrid": cleaned.join(latent),
        "pca": pca.transform(cleaned),
    }
    for name, given in extra_sets.items():
        if hasattr(given, "fit"):
            sets[name] = seeded(given, seed).fit(known, training_scores).transform(cleaned)
        else:
            sets[name] = _cleaned(features[list(given)], train)

    predicted = np.empty((len(sets), len(models), len(test), training_scores.shape[1]))
    importances = []
    for at, (name, frame) in enumerate(sets.items()):
        X = np.asarray(frame)
        for which, (model_name, model) in enumerate(models.items()):
            for learner, scores in enumerate(training_scores.T):
                fitted = seeded(model, seed).fit(X[train], scores)
                predicted[at, which, :, learner] = fitted.predict(X[test])
                if (name, model_name) == ("hybrid", "rf"):
                    importances.append(fitted.feature_importances_)
    return FoldResult(predicted, pd.Series(np.mean(importances, axis=0), sets["hybrid"].columns))


def _cleaned(features: pd.DataFrame, train: np.ndarray) -> pd.DataFrame:
    cleaner = MetaFeatureCleaner().set_output(transform="pandas").fit(features.iloc[train])
    return cleaner.transform(features).clip(-_LARGEST, _LARGEST)
