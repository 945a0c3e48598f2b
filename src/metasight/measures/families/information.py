"""Entropies and concentrations of the discrete view, in bits."""

from functools import partial
from math import inf

import numpy as np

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
    rates = items.per_column((items.sizes / len(items.cells)) ** 2)
    return np.where(rates < 1, rates, np.nan)


@information(cost="n")
def class_ent(class_sizes: np.ndarray) -> float:
    """Entropy of the class."""
    return _entropy_terms(class_sizes / class_sizes.sum()).sum()


@information(vector=True)
def attr_ent(items: Items) -> np.ndarray:
    """Entropy of each column."""
    return items.per_column(_entropy_terms(items.sizes / len(items.cells)))


@information(vector=True)
def joint_ent(class_by_item: np.ndarray, items: Items) -> np.ndarray:
    """Joint entropy of each column and the class."""
    return items.per_column(_entropy_terms(class_by_item / len(items.cells)).sum(axis=0))


@information(vector=True)
def mut_inf(class_ent: float, attr_ent: np.ndarray, joint_ent: np.ndarray) -> np.ndarray:
    """Mutual information between each column and the class."""
    shared = attr_ent + class_ent - joint_ent
    return np.where(shared > 1e-13, shared, 0)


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
    agreement = items.per_column((1 / class_sizes) @ class_by_item**2)
    return _tau(agreement / len(items.cells), guess_rates)


@concentration(cost="n p²", undefined="a column of the pair is constant")
def attr_conc(item_pairs: ItemPairs, guess_rates: np.ndarray, nr_inst: int) -> Vector:
    """Goodman and Kruskal's tau for predicting each column from each other."""
    rates = guess_rates[item_pairs.columns]
    tau = _tau(item_pairs.agreement / nr_inst, rates)
    tau[np.isnan(rates)] = np.nan
    return Vector(tau[~np.eye(len(tau), dtype=bool)], scale=item_pairs.scale)


def _entropy_terms(shares: np.ndarray) -> np.ndarray:
    return shares * np.log2(1 / np.maximum(shares, 1e-300))


def _tau(informed: np.ndarray, blind: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum((informed - blind) / (1 - blind), 0), 1)
