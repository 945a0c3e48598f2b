"""Tables, and a short way to describe them, for the tests of the measures."""

import numpy as np

from metasight.measures.describe import describe

# Everything but the probes, which have tests of their own.
FAMILIES = ["pymfe", "missing", "relative"]


def blobs(rows=90, columns=4, classes=3, *, seed=0, gap=1.5):
    """Unbalanced classes in no order, with columns of different sizes."""
    random = np.random.default_rng(seed)
    shares = np.arange(2, classes + 2)
    y = random.choice(classes, rows, p=shares / shares.sum())
    X = random.normal(size=(rows, columns))
    X[np.arange(rows), y % columns] += gap
    return X * random.uniform(0.5, 3, columns) + 20, y


def everything(X, y=None, **options):
    return describe(X, y, families=FAMILIES, **options)


def unsummarised(X, y, names, **options):
    found = describe(X, y, measures=list(names), summaries=None, **options)
    return {**found.values, **found.vectors}


def one(X, y, name, **options):
    return unsummarised(X, y, [name], **options)[name]


def assert_matches(X, y, expected, *, rtol=1e-9, atol=1e-10, **options):
    found = unsummarised(X, y, expected, **options)
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=rtol, atol=atol, err_msg=name)


def measures_of(names):
    return {name.partition(".")[0] for name in names}


def differing(first, second, *, rtol=1e-7):
    """The measures whose values are not the same in two descriptions."""
    same = np.isclose(first.values, second.values, rtol=rtol, atol=1e-9, equal_nan=True)
    return measures_of(first.values.index[~same])


def undefined(found):
    return measures_of(found.values.index[found.values.isna()])
