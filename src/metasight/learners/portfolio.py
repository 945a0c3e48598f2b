"""The ten learners. To add one, add a record to `PORTFOLIO`."""

import hashlib
import inspect
import re
import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from importlib import import_module
from types import ModuleType
from typing import Any

lazy from sklearn.base import clone

from metasight.errors import InputError, unknown_name
from metasight.io.columns import unique_names
lazy from metasight.learners.pipeline import TablePipeline

# Part of every score's key: raise it when the encoding, folds or metrics of plain tables change.
PROTOCOL = 1


@dataclass(frozen=True)
class Learner:
    """An estimator, by its import `path` and `settings` or as an `instance`.

    `probe` names the stand-in in `measures/probe/` whose score is the advisor's first guess.
    `with_probabilities` is the path of a subclass that adds them and changes nothing else; the
    learner is then still ranked by its margins.
    """

    title: str
    path: str
    settings: dict[str, Any] = field(default_factory=dict)
    probe: str | None = None
    with_probabilities: str | None = None
    instance: Any = None

    @property
    def definition(self) -> str:
        """What a stored score is keyed by, beside the table and the seed."""
        settings = ",".join(f"{name}={value!r}" for name, value in sorted(self.settings.items()))
        if self not in PORTFOLIO.values():
            # A user's estimator can change behind its import path.
            settings = _digest(self.estimator(0))
        return f"{self.path}({settings})@{PROTOCOL}"

    def estimator(self, seed: int) -> Any:
        if self.instance is not None:
            return seeded(self.instance, seed)
        path = self.with_probabilities or self.path
        module, _, attribute = path.replace(":", ".").rpartition(".")
        try:
            found = getattr(import_module(module), attribute)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"Cannot import the learner {self.path!r}: {error}.") from None
        # Checked before anything is called: a saved model can name any import path.
        if not _is_estimator(found):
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
    "svm": Learner(
        "RBF support vector machine",
        "sklearn.svm.SVC",
        probe="svm",
        with_probabilities="metasight.learners.svm.CalibratedSVC",
    ),
    "rf": Learner("Random forest", "sklearn.ensemble.RandomForestClassifier", probe="rf"),
    "mlp": Learner("Multilayer perceptron", "sklearn.neural_network.MLPClassifier", probe="mlp"),
    "et": Learner("Extra trees", "sklearn.ensemble.ExtraTreesClassifier", probe="et"),
    "hgb": Learner(
        "Gradient boosting", "sklearn.ensemble.HistGradientBoostingClassifier", probe="hgb"
    ),
    "lr": Learner(
        "Logistic regression",
        "sklearn.linear_model.LogisticRegression",
        {"max_iter": 1000},
        probe="lr",
    ),
    "knn": Learner("Nearest neighbours", "sklearn.neighbors.KNeighborsClassifier", probe="knn"),
    "nb": Learner("Gaussian naive Bayes", "sklearn.naive_bayes.GaussianNB", probe="nb"),
    "lda": Learner(
        "Linear discriminant",
        "sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
        probe="lda",
    ),
    "dt": Learner("Decision tree", "sklearn.tree.DecisionTreeClassifier", probe="dt"),
}


def _digest(estimator: Any) -> str:
    """Of its settings and code. Any edit to the user's modules that define its parts counts."""
    settings = sorted(estimator.get_params().items())
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", repr([estimator, *settings]))
    parts = [estimator, *(value for _, value in settings)]
    owners = [owner for part in parts for owner in (part, *type(part).__mro__)]
    own = [] if type(estimator).__module__.startswith("sklearn.") else [type(estimator)]
    sources: list[Any] = [*own, *dict.fromkeys(filter(_is_users, map(inspect.getmodule, owners)))]
    for source in sources:
        with suppress(OSError, TypeError):
            text += inspect.getsource(source)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _is_users(module: ModuleType | None) -> bool:
    installed = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
    file = getattr(module, "__file__", None)
    return file is not None and not file.startswith(installed)


def find_learner(given: Any) -> Learner:
    """A portfolio learner by name, or any estimator by import path or as an object."""
    if _is_estimator(given):
        estimator = given() if isinstance(given, type) else given
        if isinstance(estimator, TablePipeline):
            # Scoring encodes the table itself.
            estimator = estimator[-1]
        kind = type(estimator)
        return Learner(kind.__name__, f"{kind.__module__}.{kind.__name__}", instance=estimator)
    if isinstance(given, str) and given in PORTFOLIO:
        return PORTFOLIO[given]
    if isinstance(given, str) and ("." in given or ":" in given):
        return Learner(given, given)
    raise unknown_name("learner", given, PORTFOLIO)


def find_learners(given: Any) -> dict[str, Learner]:
    """By the name that each is shown under: for an object its class's, or a mapping's key."""
    if isinstance(given, Mapping):
        named = {str(name): find_learner(learner) for name, learner in given.items()}
    else:
        single = isinstance(given, str) or _is_estimator(given)
        listed = list(PORTFOLIO if given is None else [given] if single else given)
        named = {}
        for one in listed:
            learner = find_learner(one)
            name = one if isinstance(one, str) else unique_names([*named, learner.title])[-1]
            named[name] = learner
    if not named:
        raise InputError(f"No learner was named. Choose from: {', '.join(PORTFOLIO)}.")
    return named


def _is_estimator(found: Any) -> bool:
    return hasattr(found, "fit") and hasattr(found, "get_params")
