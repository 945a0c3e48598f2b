"""Samples that keep the rare classes, and folds that keep each subject whole."""

import numpy as np
import pandas as pd

from metasight.folds import rank_in_class


def spread_sample(codes: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `size` cases in order, with small classes kept whole for as long as possible."""
    if len(codes) <= size:
        return np.arange(len(codes))
    return np.sort(np.argsort(shuffled_ranks(codes, rng), kind="stable")[:size])


def shuffled_ranks(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each case's place in a shuffle of its class."""
    order = np.argsort(rng.random(len(codes)))
    ranks = np.empty(len(codes), dtype=np.int64)
    ranks[order] = rank_in_class(codes[order])
    return ranks


def subject_folds(
    codes: np.ndarray, groups: np.ndarray | None, folds: int, rng: np.random.Generator
) -> np.ndarray:
    """Each case's fold, with the classes spread as evenly as the groups allow."""
    if groups is None:
        return (shuffled_ranks(codes, rng) + codes) % folds
    subjects = pd.factorize(groups)[0]
    counts = np.zeros((subjects.max() + 1, codes.max() + 1))
    np.add.at(counts, (subjects, codes), 1)
    return balanced_folds(counts, folds, rng)[subjects]


def balanced_folds(counts: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """The fold of each row of `counts` (group, class): the largest first, each where its classes
    are scarcest."""
    shares = counts / np.maximum(counts.sum(axis=0), 1)
    order = rng.permutation(len(counts))
    held = np.zeros((folds, counts.shape[1]))
    fold_of = np.zeros(len(counts), dtype=np.int64)
    for group in order[np.argsort(-shares[order].max(axis=1), kind="stable")]:
        fold_of[group] = np.lexsort((held.sum(axis=1), held @ shares[group]))[0]
        held[fold_of[group]] += shares[group]
    return fold_of


def can_hold_out(codes: np.ndarray, groups: np.ndarray) -> bool:
    """Whether two classes or more each come from several subjects."""
    return bool((pd.Series(groups).groupby(codes).nunique() > 1).sum() > 1)
