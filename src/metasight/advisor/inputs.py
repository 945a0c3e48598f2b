"""Which meta-features an advisor uses, and the form in which its models see them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from metasight.errors import InputError, listing, unknown_name
from metasight.learners.portfolio import PORTFOLIO, portfolio_for
from metasight.measures.describe import describe
from metasight.measures.plan import measure_of
from metasight.measures.probe.scores import SCORES
from metasight.measures.registry import FAMILY_SETS, PROBES, RELATIVE
from metasight.table.prepare import Prepared

# Beside the probes, these are all that earned their cost. The user's own measures are added.
_SIZES = ("nr_inst", "nr_attr", "nr_class", "nr_cat", "freq_class.min", "freq_class.max")
_PROBE_SUFFIXES = {
    metric: suffix for suffix, score in SCORES.items() for metric in (score.metric, score.numeric)
}


def family_of(feature: str) -> str | None:
    """None for a feature that was made elsewhere, and that `describe` cannot compute."""
    try:
        return measure_of(feature).family
    except InputError:
        return None


def choose_features(stored: Sequence[str], asked: Sequence[str] | None, metric: str) -> list[str]:
    """Names of features, of measures or of families. By default, the probes where stored."""
    families = {name: family_of(name) for name in stored}
    if asked is None:
        if "probe" not in families.values():
            return [name for name in stored if families[name]] or list(stored)
        ours = (*FAMILY_SETS["all"], None)
        ending = _PROBE_SUFFIXES.get(metric)
        return [
            name
            for name, family in families.items()
            if family == "probe"
            or (family in PROBES and ending and name.endswith(ending))
            or name in _SIZES
            or family not in ours
        ]
    chosen: dict[str, None] = {}
    for wanted in [asked] if isinstance(asked, str) else asked:
        group = FAMILY_SETS.get(wanted, (wanted,))
        found = [n for n in stored if wanted in (n, n.partition(".")[0]) or families[n] in group]
        if not found:
            raise unknown_name("stored meta-feature or family", wanted, stored)
        chosen |= dict.fromkeys(found)
    return list(chosen)


def measure_features(
    table: Prepared,
    features: Sequence[str],
    given: Mapping[str, float],
    seed: int,
    n_jobs: int | None,
    progress: Callable[[int, int, str], None] | None,
) -> tuple[np.ndarray, list[str]]:
    """The table's values, computing only the measures that are needed; and notes."""
    wanted = [name.split(".") for name in features if name not in given]
    if foreign := [".".join(parts) for parts in wanted if not family_of(parts[0])]:
        raise InputError(
            f"The model needs {listing(foreign)}, which metasight cannot compute. Register the "
            "measure first, or pass its value in `features`."
        )
    values, notes = dict(given), []
    if wanted:
        found = describe(
            table,
            measures=[RELATIVE if parts[-1] == RELATIVE else parts[0] for parts in wanted],
            summaries=[parts[1] for parts in wanted if len(parts) > 1],
            seed=seed,
            n_jobs=n_jobs,
            progress=progress
            and (
                lambda done, total, name: progress(done, total, _step(name, str(table.task.kind)))
            ),
        )
        values = found.values.to_dict() | values
        if reason := found.reasons.get("probe_width"):
            if np.isnan(values["probe_width"]):
                raise InputError(f"{reason.removeprefix('Undefined. ')} Add rows or finer groups.")
            notes.append(f"The probes: {reason[0].lower()}{reason[1:]}")
    return np.array([values.get(name, np.nan) for name in features], dtype=float), notes


def _step(measure: str, task: str) -> str:
    """In plain words."""
    titles = {f"probe_{learner.probe}": learner.title for learner in portfolio_for(task).values()}
    title = titles.get("_".join(measure.split("_")[:2]))
    return f"a quick trial of: {title}" if title else "measuring the table"


@dataclass(frozen=True)
class Layout:
    """Where the probes stand among the features.

    `scores` marks probe scores. `anchors` gives each learner's own probe, or -1. `sizes` gives
    the columns of rows, encoded width, classes and effective rows, or -1.
    """

    scores: np.ndarray
    anchors: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, features: Sequence[str], learners: Sequence[str], metric: str) -> Layout:
        position = {name: at for at, name in enumerate(features)}
        probes = [PORTFOLIO[name].probe if name in PORTFOLIO else name for name in learners]
        suffix = _PROBE_SUFFIXES.get(metric)
        sizes = ("nr_inst", "probe_width", "nr_class", "probe_effective_rows")
        return cls(
            np.array([family_of(f) in PROBES and measure_of(f).bounds == (0, 1) for f in features]),
            np.array([position.get(f"probe_{probe}{suffix}", -1) for probe in probes]),
            np.array([position.get(name, -1) for name in sizes]),
        )

    def contrasts(self, X: np.ndarray) -> np.ndarray:
        """The probes' mean level first, and each probe as its distance from that level.

        Learners differ far less than datasets do, so raw probes would hide the differences.
        """
        level = X[:, self.scores].sum(axis=1, keepdims=True) / max(self.scores.sum(), 1)
        return np.hstack([level, np.where(self.scores, X - level, X)])

    def first_guess(self, contrasts: np.ndarray) -> np.ndarray:
        """Each learner's own probe; NaN where it has none."""
        return np.where(
            self.anchors >= 0, contrasts[:, :1] + contrasts[:, 1 + self.anchors], np.nan
        )

    def log_sizes(self, contrasts: np.ndarray) -> np.ndarray:
        return np.log(np.fmax(np.where(self.sizes >= 0, contrasts[:, 1 + self.sizes], 1), 1))
