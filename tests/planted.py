"""Tables whose only signal is in a date, in many levels or in words, with the rule's own score."""

import numpy as np
import pandas as pd


def _table(random, logits, **columns):
    noise = pd.DataFrame(random.normal(size=(len(logits), 3)), columns=["a", "b", "c"])
    return noise.assign(**columns), random.random(len(logits)) < 1 / (1 + np.exp(-logits)), logits


def _moments(random, rows):
    return pd.Timestamp("2022-01-01") + pd.to_timedelta(random.integers(10**6, size=rows), "min")


def weekday_and_hour(seed, rows):
    random = np.random.default_rng(seed)
    when = _moments(random, rows)
    logits = 2.0 * (when.day_of_week >= 5) + 1.5 * np.cos(2 * np.pi * (when.hour - seed) / 24) - 0.6
    return _table(random, np.asarray(logits), when=when)


def weekday_evenings(seed, rows):
    random = np.random.default_rng(seed)
    when = _moments(random, rows)
    busy = np.isin(when.day_of_week, random.choice(7, 3, replace=False)) & (when.hour >= 14)
    return _table(random, 3.0 * busy - 1.5, when=when.strftime("%d/%m/%Y %H:%M"))


def levels(seed, rows):
    random = np.random.default_rng(seed)
    level = random.integers(300, size=rows)
    return _table(random, random.normal(0, 1.5, 300)[level], town=[f"T{at}" for at in level])


def rare_levels(seed, rows):
    random = np.random.default_rng(seed)
    level = random.integers(300, size=rows)
    return _table(random, 4.0 * (level % 10 == 0) - 2, product_code=level * 37 % 300 + 1000)


def _sentences(random, rows, vocabulary):
    spellings = ["".join(random.choice(list("abcdefghiklmnoprstu"), 6)) for _ in range(vocabulary)]
    shares = 1 / (np.arange(vocabulary) + 10)
    drawn = random.choice(vocabulary, (rows, 10), p=shares / shares.sum())
    return drawn, [" ".join(spellings[at] for at in row) for row in drawn]


def key_words(seed, rows):
    random = np.random.default_rng(seed)
    drawn, text = _sentences(random, rows, 2_000)
    return _table(random, 3.0 * np.isin(drawn, np.arange(10, 26, 2)).any(axis=1) - 1, comment=text)


def many_words(seed, rows):
    random = np.random.default_rng(seed)
    drawn, text = _sentences(random, rows, 200)
    return _table(random, random.normal(0, 0.7, 200)[drawn].sum(axis=1), comment=text)


RULES = [weekday_and_hour, weekday_evenings, levels, rare_levels, key_words, many_words]
