"""The ten learners. To add one, add a line to `PORTFOLIO`."""

import hashlib
import inspect
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

lazy from sklearn.base import clone
lazy from sklearn.pipeline import Pipeline
lazy from sklearn.preprocessing import StandardScaler

from metasight.errors import InputError, unknown_name
lazy from metasight.learners.encoder import TableEncoder

# Part of every score's key: raise it when the encoding, folds or metrics change.
PROTOCOL = 1


@dataclass(frozen=True)
class Learner:
    title: str
    path: str
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def definition(self) -> str:
        """What a stored score is keyed by, beside the table and the seed."""
        settings = ",".join(f"{name}={value!r}" for name, value in sorted(self.settings.items()))
        if self not in PORTFOLIO.values():
            # A user's estimator can change behind its import path.
            settings = _digest(self.estimator(0))
        return f"{self.path}({settings})@{PROTOCOL}"

    def estimator(self, seed: int) -> Any:
        module, _, attribute = self.path.replace(":", ".").rpartition(".")
        try:
            found = getattr(import_module(module), attribute)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"Cannot import the learner {self.path!r}: {error}.") from None
        # Checked before anything is called: a saved model can name any import path.
        if not hasattr(found, "fit") or not hasattr(found, "get_params"):
            raise InputError(
                f"{self.path!r} is not a scikit-learn estimator. Name its class, or a variable "
                "that holds one with your settings."
            )
        try:
            return seeded(found(**self.settings) if isinstance(found, type) else found, seed)
        except TypeError as error:
            raise InputError(
                f"{self.path!r} cannot be made ({error}). Name a variable that holds one instead."
            ) from None


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy in which every `random_state` that was left open is `seed`."""

    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


PORTFOLIO = {
    "svm": Learner("RBF support vector machine", "sklearn.svm.SVC"),
    "rf": Learner("Random forest", "sklearn.ensemble.RandomForestClassifier"),
    "mlp": Learner("Multilayer perceptron", "sklearn.neural_network.MLPClassifier"),
    "et": Learner("Extra trees", "sklearn.ensemble.ExtraTreesClassifier"),
    "hgb": Learner("Gradient boosting", "sklearn.ensemble.HistGradientBoostingClassifier"),
    "lr": Learner(
        "Logistic regression", "sklearn.linear_model.LogisticRegression", {"max_iter": 1000}
    ),
    "knn": Learner("Nearest neighbours", "sklearn.neighbors.KNeighborsClassifier"),
    "nb": Learner("Gaussian naive Bayes", "sklearn.naive_bayes.GaussianNB"),
    "lda": Learner(
        "Linear discriminant", "sklearn.discriminant_analysis.LinearDiscriminantAnalysis"
    ),
    "dt": Learner("Decision tree", "sklearn.tree.DecisionTreeClassifier"),
}


def _digest(estimator: Any) -> str:
    parts = [estimator, *sorted(estimator.get_params().items())]
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", repr(parts))
    if not type(estimator).__module__.startswith("sklearn."):
        with suppress(OSError, TypeError):
            text += inspect.getsource(type(estimator))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def find_learner(name: str) -> Learner:
    """A portfolio learner by name, or any estimator by import path."""
    if name in PORTFOLIO:
        return PORTFOLIO[name]
    if isinstance(name, str) and ("." in name or ":" in name):
        return Learner(name, name)
    raise unknown_name("learner", name, PORTFOLIO)


def find_learners(names: Iterable[str] | None) -> dict[str, Learner]:
    chosen = PORTFOLIO if names is None else [names] if isinstance(names, str) else list(names)
    if not chosen:
        raise InputError(f"No learner was named. Choose from: {', '.join(PORTFOLIO)}.")
    return {name: find_learner(name) for name in chosen}


def make_learner(
    name: str,
    *,
    seed: int = 0,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    categorical: Collection[str] = (),
) -> Pipeline:
    """The unfitted pipeline that metasight scores under `name`. It takes the raw table."""

    return Pipeline(
        [
            ("encode", TableEncoder(drop=drop, keep=keep, categorical=categorical)),
            ("scale", StandardScaler()),
            ("model", find_learner(name).estimator(seed)),
        ]
    )
