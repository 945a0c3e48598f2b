"""How good the advice is on lineages that the model never saw, beside the paper's method.

    uv run python benchmarks/advice_quality.py [BASE]

Everything is fitted inside the fold, the intervals' own cross-validation included.
"""

import sys
import zlib

import numpy as np
import pandas as pd
from markdown import show
from sklearn.pipeline import make_pipeline

import metasight as ms
from metasight.advisor.accuracy import r2, rmse, score_lost
from metasight.advisor.model import Model
from metasight.advisor.predictor import Predictor
from metasight.advisor.training_set import gather
from metasight.folds import lineage_splits
from metasight.study.experiment import PAPER_LEARNERS
from metasight.study.fold import paper_models

SIZES = {"up to 600 rows": (0, 600), "601 to 5,000": (601, 5000), "over 5,000": (5001, np.inf)}


def is_set_aside(lineages):
    """The fifth of the lineages on which no setting was chosen."""
    return np.array([zlib.crc32(name.encode()) % 5 == 0 for name in lineages])


def accuracy(truth, predicted, three):
    bounded = np.clip(predicted, 0, 1)
    return {
        "RMSE (svm, rf, mlp)": rmse(truth, bounded)[three].mean(),
        "R² (svm, rf, mlp)": r2(truth, bounded)[three].mean(),
        "R² (all ten)": r2(truth, bounded).mean(),
        "lost by first pick": score_lost(truth, predicted),
        "lost by best of three": score_lost(truth, predicted, picks=3),
    }


def papers_method(traditional, scores, train, test):
    """AbstractNet on the six families, then a forest per learner on its latent variables."""
    network = make_pipeline(ms.MetaFeatureCleaner(), ms.AbstractNet(random_state=0))
    latent = network.fit(traditional[train], scores[train]).transform(traditional)
    forest = paper_models()["rf"].set_params(random_state=0)
    known = [train[~np.isnan(column[train])] for column in scores.T]
    return np.column_stack(
        [
            forest.fit(latent[rows], column[rows]).predict(latent[test])
            for rows, column in zip(known, scores.T, strict=True)
        ]
    )


def held_out(catalogue, known, traditional, splits):
    found = {}
    for train, test in splits:
        model = Model.fit(known.take(train), catalogue.layout, (0, 1), seed=0, folds=5)
        forecast = model.apply(known.X[test])
        paper = papers_method(traditional, known.scores, train, test)
        always = np.nanmean(known.scores[train], axis=0)
        parts = forecast.prediction.parts
        for name, values in (
            forecast._asdict() | parts | {"paper": paper, "always": always}
        ).items():
            if name != "prediction":
                found.setdefault(name, np.full(known.scores.shape, np.nan))[test] = values
    return found


def summary(known, found, rows, three):
    truth, low, high = known.scores[rows], found["low"][rows], found["high"][rows]
    ours = accuracy(truth, found["ranking"][rows], three)
    covered = {
        name: ((low <= values) & (values <= high))[~np.isnan(values)].mean()
        for name, values in {"covers": truth, "covers one run": known.single_runs[rows]}.items()
    }
    ratios = (found["seconds"] / known.seconds)[rows][known.seconds[rows] > 0.1]
    return {
        "tables": int(rows.sum()),
        **ours,
        "paper's RMSE": rmse(truth, found["paper"][rows])[three].mean(),
        "lost by best on average": score_lost(truth, found["always"][rows]),
        **covered,
        "interval width": np.mean(high - low),
        "seconds within 2x": np.mean(np.abs(np.log2(ratios)) <= 1),
    }


def with_probes(base, learners, splits):
    """Held-out predictions of an advisor that has only these learners' probes."""
    sizes = ["nr_inst", "nr_attr", "nr_class", "nr_cat", "freq_class.min", "freq_class.max"]
    probes = [
        name for name in base.features if name.startswith(tuple(f"probe_{n}" for n in learners))
    ]
    catalogue, known = gather(base, features=sizes + probes)
    contrasts, predicted = catalogue.layout.contrasts(known.X), np.empty_like(known.scores)
    for train, test in splits:
        fitted = Predictor.fit(contrasts[train], known.scores[train], catalogue.layout, 0)
        predicted[test] = fitted.apply(contrasts[test]).scores
    return predicted


def main():
    base = ms.MetaBase(sys.argv[1]) if sys.argv[1:] else ms.MetaBase.bundled()
    catalogue, known = gather(base)
    traditional = base.features.loc[catalogue.datasets["dataset"], ms.output_names()].to_numpy()
    three = [catalogue.learners.index(name) for name in PAPER_LEARNERS]
    splits = lineage_splits(known.lineages)
    found = held_out(catalogue, known, traditional, splits)
    rows = pd.Series(catalogue.datasets["rows"])
    third = pd.qcut(rows.rank(method="first"), 3, labels=False)
    subsets = {"all": rows > 0} | {name: rows.between(*ends) for name, ends in SIZES.items()}
    subsets |= {"smallest third": third == 0, "largest third": third == 2}
    columns = {
        name: summary(known, found, chosen.to_numpy(), three) for name, chosen in subsets.items()
    }
    aside = is_set_aside(known.lineages)
    once = held_out(
        catalogue, known, traditional, [(np.flatnonzero(~aside), np.flatnonzero(aside))]
    )
    columns["set aside"] = summary(known, once, aside, three)
    show(
        "Advice, by table size",
        [
            {"": line} | {name: values[line] for name, values in columns.items()}
            for line in columns["all"]
        ],
    )

    stages, total = {"the paper's method": found["paper"]}, 0
    for part in ("guess", "level", "ridge", "forest", "network"):
        total = total + found[part]
        stages["own probe alone" if part == "guess" else f"+ {part}"] = total
    for learners in (["lda", "nb"], ["lda", "nb", "lr", "knn", "dt", "rf"]):
        stages[f"whole model, probes {', '.join(learners)}"] = with_probes(base, learners, splits)
    show(
        "What each part adds",
        [{"": name, **accuracy(known.scores, values, three)} for name, values in stages.items()],
    )


if __name__ == "__main__":
    main()
