"""TClass, from M. W. Kadous, "Temporal Classification", PhD thesis, UNSW, 2002."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import check_is_fitted

from metasight.compiled import thread_map
from metasight.errors import InputError, unknown_name
from metasight.events.channels import Centred, Source
from metasight.events.conditions.plan import as_list
from metasight.events.estimator import SeriesClassifier, check_count
from metasight.events.familiarity import Reference
from metasight.events.kinds.registry import kind_of
from metasight.events.spaces import Space, sources_of
from metasight.events.tclass.attributes import Points, attribute_table, points_of
from metasight.events.tclass.rules import tree_rules
from metasight.events.tclass.segmentation import DirectedSegmentation, Segmentation
from metasight.events.tclass.tree import GainRatioTree
from metasight.io.series.seriesset import SeriesSet

MAX_VOTERS = 1_000
_KINDS = ("increasing", "decreasing", "plateau", "local_max", "local_min")
_LEARNERS = {
    "tree": GainRatioTree(),
    # At the full rate, SAMME multiplies errors by the number of classes and soon sees only them.
    "boosted": AdaBoostClassifier(
        DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, max_features="sqrt"),
        n_estimators=40,
        learning_rate=0.15,
    ),
}


@dataclass(frozen=True)
class Voter:
    """One run of the search and the learner. `fill` replaces absent global attributes."""

    segmentations: list[Segmentation | None]
    fill: np.ndarray
    learner: Any
    rules: str | None

    def votes(self, found: list[Points], cases: int, classes: int) -> np.ndarray:
        table = attribute_table(found, self.segmentations, cases)
        return np.eye(classes)[self.learner.predict(np.where(np.isnan(table), self.fill, table))]


class TClass(SeriesClassifier):
    """The published pipeline: events, regions of them, and an ordinary learner.

    Parameters
    ----------
    learner : "tree", "boosted" or any scikit-learn classifier.
    voters : how many searches, each with its own learner, vote on the class.
    segmentation : by default `DirectedSegmentation()`.
    kinds : event kinds for numeric channels. Symbolic channels always give runs.
    derived : further channels, such as `Difference("x")`.
    smoothing : the odd width of a moving average, in frames.
    relative_time : divide times and durations by the case's length, and multiply gradients.
    relative_height : subtract each case's own mean from the heights of its events.
    global_attributes : add each numeric channel's mean, minimum and maximum.
    random_state : the seed.
    n_jobs : threads; the result does not depend on them.
    """

    def __init__(
        self,
        *,
        learner: Any = "tree",
        voters: int = 1,
        segmentation: Segmentation | None = None,
        kinds: Any = _KINDS,
        derived: Any = (),
        smoothing: int = 1,
        relative_time: bool = False,
        relative_height: bool = False,
        global_attributes: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.learner = learner
        self.voters = voters
        self.segmentation = segmentation
        self.kinds = kinds
        self.derived = derived
        self.smoothing = smoothing
        self.relative_time = relative_time
        self.relative_height = relative_height
        self.global_attributes = global_attributes
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> TClass:
        """Learn from the series `X` and their classes `y`."""
        check_count(self.voters, "voters", MAX_VOTERS)
        learner = _LEARNERS.get(self.learner) if isinstance(self.learner, str) else self.learner
        if not hasattr(learner, "fit") or not is_classifier(learner):
            raise unknown_name("learner", self.learner, [*_LEARNERS, "a scikit-learn classifier"])
        data, codes, rng = self._begin_fit(X, y)
        self.spaces_, self.reference_ = self._spaces(data), Reference.of_cases(data)
        found = points_of(self.spaces_, data, self.relative_time)
        self.voters_ = [self._voter(found, codes, learner, own) for own in rng.spawn(self.voters)]
        return self

    def predict(self, X: Any) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each class's share of the votes."""
        data = self._screened(X)
        data = self.layout_.at_pace(data)
        found = points_of(self.spaces_, data, self.relative_time)
        votes = [voter.votes(found, len(data), len(self.classes_)) for voter in self.voters_]
        return np.mean(votes, axis=0)

    def rules(self, voter: int = 0) -> str:
        """One voter's tree as statements about events."""
        check_is_fitted(self)
        check_count(voter, "voter", len(self.voters_) - 1, least=0)
        if (rules := self.voters_[voter].rules) is None:
            raise InputError('Only a single tree reads as rules. Fit with learner="tree".')
        return rules

    def __sklearn_is_fitted__(self) -> bool:
        return "voters_" in vars(self)

    def _spaces(self, data: SeriesSet) -> list[Space]:
        numeric, symbols, facts = sources_of(data)
        derived = as_list(self.derived)
        if not all(isinstance(source, Source) for source in derived):
            raise InputError(f'derived takes channels such as Difference("x"), not {derived!r}.')
        kinds = [kind for kind in map(kind_of, as_list(self.kinds)) if kind.name != "run"]
        spaces = [
            Space(Centred(source) if self.relative_height else source, kind, self.smoothing)
            for source in numeric + derived
            for kind in kinds
        ]
        spaces += [Space(symbol, kind_of("run")) for symbol in symbols]
        if self.global_attributes:
            spaces += [Space(source, kind_of("whole")) for source in numeric + derived]
        return spaces + [Space(fact, kind_of("fact")) for fact in facts]

    def _voter(
        self, found: list[Points], codes: np.ndarray, learner: Any, rng: np.random.Generator
    ) -> Voter:
        model = DirectedSegmentation() if self.segmentation is None else self.segmentation
        *seeds, last_seed = rng.integers(2**31, size=len(found) + 1).tolist()

        def segment(at: int) -> Segmentation | None:
            points, labels = found[at], codes[found[at].cases]
            if not points.space.kind.local or not len(labels):
                return None
            return clone(model).set_params(random_state=seeds[at]).fit(points.values, labels)

        segmentations = thread_map(segment, range(len(found)), self.n_jobs)
        table = attribute_table(found, segmentations, len(codes))
        fill = np.ma.masked_invalid(table).mean(axis=0).filled(0).astype(np.float32)
        learner = clone(learner)
        unseeded = [n for n, value in learner.get_params().items() if value is None]
        learner.set_params(**{n: last_seed for n in unseeded if n.endswith("random_state")})
        learner.fit(np.where(np.isnan(table), fill, table), codes)
        rules = None
        if isinstance(learner, GainRatioTree):
            rules = tree_rules(learner, found, segmentations, self.classes_.tolist())
        return Voter(segmentations, fill, learner, rules)
