"""Learners that misbehave, for builds to survive."""

import os
import time
from pathlib import Path

import numpy as np
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

stump = DecisionTreeClassifier(max_depth=1)


class Sleeper(GaussianNB):
    def fit(self, X, y):
        time.sleep(3600)


class Raiser(GaussianNB):
    def fit(self, X, y):
        raise ArithmeticError("no luck")


class Quitter(GaussianNB):
    def fit(self, X, y):
        raise SystemExit(1)


class Dier(GaussianNB):
    def fit(self, X, y):
        os._exit(3)


class DiesOnce(GaussianNB):
    def fit(self, X, y):
        marker = Path(os.environ["STANDIN_MARKER"])
        if not marker.exists():
            marker.touch()
            os._exit(3)
        return super().fit(X, y)


class Glutton(GaussianNB):
    def fit(self, X, y):
        np.ones(2**29)
        return super().fit(X, y)


class Dawdler(GaussianNB):
    def fit(self, X, y):
        time.sleep(0.03)
        return super().fit(X, y)
