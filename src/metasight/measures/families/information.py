"""Entropies and concentrations of the discrete view, in bits."""

import math
from functools import partial
from math import inf

import numpy as np

from metasight.compiled import frozen, kernel
from metasight.measures.registry import intermediate, measure
from metasight.measures.shared.discrete import ItemPairs, Items
from metasight.measures.summaries import Vector

information = partial(
    measure, family="info-theory", bounds=(0, inf), cost="p n log n", source="Michie 1994"
)
concentration = partial(information, vector=True, bounds=(0, 1), source="Kalousis 2001")

_UNINFORMATIVE = "no column says anything about the class"


@intermediate
def guess_rates(items: Items) -> np.ndarray:
    """The chance that two rows share an item, for each column; NaN for a constant one."""
    rates = _agreements(frozen(items.sizes[None]), items.starts)
    rates[rates >= 1] = np.nan
    return rates


@information(cost="n")
def class_ent(class_sizes: np.ndarray) -> float:
    """Entropy of the class."""
    return _entropies(class_sizes[None], np.array((0, len(class_sizes))))[0]


@information(vector=True)
def attr_ent(items: Items) -> np.ndarray:
    """Entropy of each column."""
    return _entropies(frozen(items.sizes[None]), items.starts)


@information(vector=True)
def joint_ent(class_by_item: np.ndarray, items: Items) -> np.ndarray:
    """Joint entropy of each column and the class."""
    return _entropies(class_by_item, items.starts)


@information(vector=True)
def mut_inf(class_ent: float, attr_ent: np.ndarray, joint_ent: np.ndarray) -> np.ndarray:
    """Mutual information between each column and the class."""
    shared = attr_ent + class_ent - joint_ent
    shared[shared <= 1e-13] = 0
    return shared


@information(undefined=_UNINFORMATIVE)
def eq_num_attr(class_ent: float, mut_inf: np.ndarray) -> float:
    """Class entropy over mean mutual information: the columns needed to tell the class."""
    return class_ent * len(mut_inf) / mut_inf.sum()


@information(undefined=_UNINFORMATIVE)
def ns_ratio(mut_inf: np.ndarray, attr_ent: np.ndarray) -> float:
    """The columns' information that is not about the class, over that which is."""
    return np.maximum(attr_ent.sum() / mut_inf.sum() - 1, 0)


@concentration(undefined="the column is constant")
def class_conc(
    class_sizes: np.ndarray, class_by_item: np.ndarray, items: Items, guess_rates: np.ndarray
) -> np.ndarray:
    """Goodman and Kruskal's tau for predicting each column from the class."""
    taus = (_agreements(class_by_item, items.starts) - guess_rates) / (1 - guess_rates)
    return np.minimum(np.maximum(taus, 0), 1)


@concentration(cost="n p²", undefined="a column of the pair is constant")
def attr_conc(item_pairs: ItemPairs, guess_rates: np.ndarray, nr_inst: int) -> Vector:
    """Goodman and Kruskal's tau for predicting each column from each other."""
    taus = _pair_taus(item_pairs.agreement, nr_inst, guess_rates[item_pairs.columns])
    return Vector(taus, scale=item_pairs.scale)


@kernel
def _entropies(counts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of each column's part of a table of `counts` by group and item."""
    found = np.zeros(len(starts) - 1)
    total = 0
    for group in range(len(counts)):
        for item in range(starts[1]):
            total += counts[group, item]
    for group in range(len(counts)):
        for column in range(len(found)):
            for count in counts[group, starts[column] : starts[column + 1]]:
                if count:
                    found[column] += count / total * math.log2(total / count)
    return found


@kernel
def _agreements(counts: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """For each column, the chance that a row shares its item with one drawn from its group."""
    found, total = np.zeros(len(starts) - 1), 0
    for group in range(len(counts)):
        size = 0
        for item in range(starts[1]):
            size += counts[group, item]
        for column in range(len(found)):
            squares = 0
            for count in counts[group, starts[column] : starts[column + 1]]:
                squares += count * count
            found[column] += squares / size
        total += size
    for column in range(len(found)):
        found[column] /= total
    return found


@kernel
def _pair_taus(agreement: np.ndarray, rows: int, rates: np.ndarray) -> np.ndarray:
    taus, place = np.zeros(len(rates) * (len(rates) - 1)), 0
    for known in range(len(rates)):
        for guessed in range(len(rates)):
            if guessed != known:
                tau = (agreement[known, guessed] / rows - rates[guessed]) / (1 - rates[guessed])
                constant = math.isnan(rates[known] + rates[guessed])
                taus[place] = np.nan if constant else min(max(tau, 0.0), 1.0)
                place += 1
    return taus
