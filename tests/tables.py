"""Generated tables that several test files use."""

import numpy as np
import pandas as pd


def synthetic(seed=0, *, rows=200, columns=4, classes=2, signal=1.5):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(rows) % classes)
    X = random.normal(size=(rows, columns))
    X[np.arange(rows), y % columns] += signal
    return pd.DataFrame(X, columns=[f"x{at}" for at in range(columns)]), y


def customers(seed=0, *, people=90, visits=7):
    """Each person's rows are alike and share a label that the columns do not explain."""
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), visits)
    values = random.normal(size=(people, 5))[person] + random.normal(0, 0.05, (len(person), 5))
    return pd.DataFrame(values, columns=list("abcde")), (np.arange(people) % 2)[person], person
