"""Leaks to plant in any table. Each gives the table with it, its labels, and the guilty columns."""

import numpy as np
import pandas as pd


def _codes(y):
    return pd.factorize(y, sort=True)[0]


def _chosen(y):
    """The second commonest class, or the top third of a numeric target."""
    if y.dtype.kind == "f":
        return (y > y.quantile(2 / 3)).to_numpy()
    return (y == y.value_counts().index[1]).to_numpy()


def _numbers(y):
    return y.to_numpy(dtype=float) if y.dtype.kind == "f" else _codes(y).astype(float)


def as_a_number(X, y, random):
    values = _numbers(y)
    noise = 0.02 * values.std() if y.dtype.kind == "f" else 0.15
    return X.assign(v=40 - 3 * (values + random.normal(0, noise, len(y)))), y, {"v"}


def as_a_category(X, y, random):
    """One row in fifty has another row's."""
    codes = _codes(pd.qcut(y, 8, duplicates="drop") if y.dtype.kind == "f" else y)
    codes = np.where(random.random(len(y)) < 0.02, random.permutation(codes), codes)
    return X.assign(v=[f"state {code}" for code in codes]), y, {"v"}


def amount_for_part_of_a_class(X, y, random):
    part = _chosen(y) & (random.random(len(y)) < 0.7)
    return X.assign(v=part * random.lognormal(3, 1, len(y)).round(2)), y, {"v"}


def level_for_part_of_a_class(X, y, random):
    part = _chosen(y) & (random.random(len(y)) < 0.6)
    return X.assign(v=np.where(part, "closed", random.choice(list("abc"), len(y)))), y, {"v"}


def copy_for_part_of_the_rows(X, y, random):
    return X.assign(v=np.where(random.random(len(y)) < 0.4, _numbers(y), np.nan)), y, {"v"}


def filled_for_one_class(X, y, random):
    filled = random.random(len(y)) < np.where(_chosen(y), 0.97, 0.005)
    return X.assign(v=np.where(filled, random.normal(size=len(y)), np.nan)), y, {"v"}


def _pair(X, y, random, second):
    values = _numbers(y)
    values = values - values.min() + values.std()
    first = random.lognormal(0, 1, len(y)) * values.max() * 10
    return X.assign(u=first, v=second(first, values)), y, {"u", "v"}


def difference(X, y, random):
    return _pair(X, y, random, lambda first, values: first + values)


def total(X, y, random):
    return _pair(X, y, random, lambda first, values: values - first)


def ratio(X, y, random):
    return _pair(X, y, random, lambda first, values: first * values)


def identifier(X, y, random):
    """Given out class by class, in a file that was shuffled later."""
    rank = np.argsort(np.lexsort((random.random(len(y)), _numbers(y))))
    names = rank + 1_000 if random.random() < 0.5 else [f"C{at}" for at in rank]
    rows = random.permutation(len(y))
    return X.assign(record_id=names).iloc[rows], y.iloc[rows], {"record_id"}


LEAKS = [
    *(as_a_number, as_a_category, amount_for_part_of_a_class, level_for_part_of_a_class),
    *(copy_for_part_of_the_rows, filled_for_one_class, difference, total, ratio, identifier),
]
