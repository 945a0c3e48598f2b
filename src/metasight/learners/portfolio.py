"""The ten learners. To add one, add a line to `PORTFOLIO`."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any

from metasight.errors import InputError, unknown_name

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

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
        return f"{self.path}({settings})@{PROTOCOL}"

    def estimator(self, seed: int) -> Any:
        from sklearn.base import clone

        module, _, attribute = self.path.replace(":", ".").rpartition(".")
        try:
            found = getattr(import_module(module), attribute)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"Cannot import the learner {self.path!r}: {error}.") from None
        made = found(**self.settings) if callable(found) else found
        if not hasattr(made, "fit") or not hasattr(made, "get_params"):
            raise InputError(f"{self.path!r} is not a scikit-learn estimator or a maker of one.")
        made = clone(made)
        unseeded = [
            name
            for name, value in made.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        return made.set_params(**dict.fromkeys(unseeded, seed))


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
) -> "Pipeline":
    """The unfitted pipeline that metasight scores under `name`. It takes the raw table."""
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler

    from metasight.learners.encoder import TableEncoder

    return Pipeline(
        [
            ("encode", TableEncoder(drop=drop, keep=keep, categorical=categorical)),
            ("scale", StandardScaler()),
            ("model", find_learner(name).estimator(seed)),
        ]
    )
