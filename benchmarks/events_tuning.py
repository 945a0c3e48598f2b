"""Compare settings by cross-validation on training splits. No test split or test file is read.

Usage: python benchmarks/events_tuning.py PART FOLDER [--seeds 1] [--only A B] [--try SETTING...]

cases     accuracy of EventClassifier, on a folder of UCR and UEA sets
short     the same for the short model on one fold, with the share of conditions that have a twin
          under another seed
halves    the short model, from half of a training split, on the other half and varied copies of it
few       the same for a ridge on EventTransformer(n_conditions=64)
amounts   RMSE of EventRegressor over that of the mean, on a folder of TSER sets
timeline  wrong rows (or RMSE over that of the mean), on the folder of events_recordings.py

Each SETTING is compared with the defaults. It changes parameters of the estimator, or constants
of a module under metasight.events, with semicolons between them:

    --try "effort='high'" "conditions.ridge._EMPHASIS=0.5; conditions.search._TINY=0"

Training splits are small and mostly easy, so in `cases` each channel of a set is also a task.
"""

from ast import literal_eval
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from time import process_time
from unittest.mock import patch

import numpy as np
from events_classifier import on_conditions, short_limit, twinned
from events_data import header, options, row, split
from events_recordings import tasks
from scipy.stats import gmean, wilcoxon
from sklearn.model_selection import KFold, StratifiedKFold

from metasight import events
from metasight.events.choice import estimator_for
from metasight.events.conditions.copies import MILD, with_copies
from metasight.events.estimator import quietly
from metasight.io.series.read import read_any

FOLDS, MOST_TAUGHT, MOST_TESTED, MOST_CHANNELS = 3, 300, 400, 3


@contextmanager
def changed(setting):
    """Gives the estimator's parameters, while the constants are changed."""
    parameters = {}
    with ExitStack() as stack:
        for name, value in (it.strip().split("=", 1) for it in setting.split(";") if it):
            if "." in name:
                stack.enter_context(patch(f"metasight.events.{name}", literal_eval(value)))
            else:
                parameters[name] = literal_eval(value)
        yield parameters


def training_sets(given):
    names = given.only or sorted({file.parent.name for file in given.folder.glob("*/*_TRAIN.ts*")})
    return {name: split(given.folder, name, "TRAIN") for name in names if name not in given.skip}


def case_tasks(given):
    found = {}
    for name, data in training_sets(given).items():
        found[name], channels = data, data.X.channels
        for channel in channels[:: -(-len(channels) // MOST_CHANNELS)] if channels[1:] else ():
            alone = data.X.without([other for other in channels if other != channel])
            found[f"{name} {channel}"] = replace(data, X=alone)
    return found


def held_out(make, data, seed):
    """Truths, predictions and training means. A large set needs fewer folds."""
    folds = (KFold if data.numeric else StratifiedKFold)(FOLDS, shuffle=True, random_state=seed)
    rng, found = np.random.default_rng(seed), []
    for train, test in folds.split(data.y, data.y):
        if not data.numeric:
            train, test = (
                rng.permutation(train)[:MOST_TAUGHT],
                test[:: 1 + len(test) // MOST_TESTED],
            )
        predicted = make().fit(data.X[train], data.y[train]).predict(data.X[test])
        mean = np.full(len(test), data.y[train].mean() if data.numeric else 0)
        found.append((data.y[test], predicted, mean))
        if not data.numeric and sum(len(it[0]) for it in found) > MOST_TESTED / 2:
            break
    return map(np.concatenate, zip(*found, strict=True))


def case_loss(data, parameters, seed):
    sort = events.EventRegressor if data.numeric else events.EventClassifier
    truth, predicted, mean = held_out(lambda: sort(random_state=seed, **parameters), data, seed)
    if data.numeric:
        return np.linalg.norm(predicted - truth) / np.linalg.norm(mean - truth)
    return np.mean(predicted != truth)


def short_loss(data, parameters, seed):
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(data.y, data.y)
    losses, models = [], []
    train, test = next(folds)
    train = np.random.default_rng(seed).permutation(train)[:MOST_TAUGHT]
    for own in (2 * seed, 2 * seed + 1):
        settings = {"max_conditions": short_limit(data.y), "random_state": own} | parameters
        models.append(events.EventClassifier(**settings).fit(data.X[train], data.y[train]))
        losses.append(1 - models[-1].score(data.X[test], data.y[test]))
    return np.mean(losses), twinned(models, data.X[test])


def halves_loss(data, parameters, seed):
    folds = StratifiedKFold(2, shuffle=True, random_state=seed).split(data.y, data.y)
    rng, (train, test) = np.random.default_rng(seed), next(folds)
    train, test = rng.permutation(train)[:200], rng.permutation(test)[:500]
    codes = np.unique(data.y[test], return_inverse=True)[1]
    varied, originals = with_copies(data.X[test], codes, 600 - len(test), MILD, rng)
    settings = {"max_conditions": short_limit(data.y), "random_state": seed} | parameters
    model = events.EventClassifier(**settings).fit(data.X[train], data.y[train])
    return 1 - model.score(varied, data.y[test][originals])


def few_loss(data, parameters, seed):
    truth, predicted, _ = held_out(lambda: on_conditions(64, seed, **parameters), data, seed)
    return np.mean(predicted != truth)


def timeline_tasks(given):
    found = {task.name: read_any(task.train, **task.reading) for task in tasks(given)}
    return {name: data for name, data in found.items() if data.per_row}


def timeline_loss(data, parameters, seed):
    model = estimator_for(data, timeline=None, random_state=seed, **parameters)[0]
    found = events.cross_validate(model, data.X, data.y, folds=FOLDS, seed=seed)
    return found.score / found.baseline if data.numeric else 1 - found.score


def measured(loss, found, setting, seeds):
    """By task, the CPU seconds, the mean loss and any other figure."""
    results = []
    with changed(setting) as parameters, quietly():
        for data in found.values():
            start = process_time()
            losses = [loss(data, parameters, seed) for seed in range(seeds)]
            results.append(np.r_[process_time() - start, np.mean(losses, axis=0)])
    return np.transpose(results)


def compare(setting, results, defaults):
    (seconds, losses, *others), (seconds_before, before, *_) = results, defaults
    chance = wilcoxon(losses, before).pvalue if (losses != before).any() else 1.0
    record = f"{(losses < before).sum()} / {(losses > before).sum()}"
    cost = gmean(seconds / seconds_before)
    cells = f"{losses.mean():.4f}", record, f"{chance:.2g}", f"{cost:.2f}"
    row(setting or "defaults", *cells, *map(np.mean, others))


PARTS = {
    "cases": (case_tasks, case_loss),
    "short": (training_sets, short_loss),
    "halves": (training_sets, halves_loss),
    "few": (training_sets, few_loss),
    "amounts": (training_sets, case_loss),
    "timeline": (timeline_tasks, timeline_loss),
}

if __name__ == "__main__":
    given = options(__doc__, PARTS, seeds=1)
    make_tasks, loss = PARTS[given.part]
    found = make_tasks(given)
    defaults = measured(loss, found, "", given.seeds)
    header("Setting", f"Mean loss of {len(found)}", "Better / worse", "Signed-rank p", "CPU time")
    compare("", defaults, defaults)
    for setting in given.settings:
        compare(setting, measured(loss, found, setting, given.seeds), defaults)
