"""The shape of one decision tree grown on all rows. The root has depth 0."""

from functools import partial
from math import inf

import numpy as np

from metasight.measures.registry import intermediate, measure
from metasight.measures.settings import Settings
from metasight.measures.shared.numeric import View
from metasight.measures.shared.sampling import PAIR_ROWS
from metasight.measures.shared.tree import CLASS, COLUMN, DEPTH, SIZE, Target, Tree, grow, presort
from metasight.measures.streams import draws

model_based = partial(
    measure, family="model-based", bounds=(0, inf), cost="d n log n", source="Bensusan 2000b"
)
per_part = partial(model_based, vector=True)

_NO_SPLIT = "the tree has no split"


@intermediate
def tree(y: np.ndarray, view: View, settings: Settings, seed: int) -> Tree:
    return grow(
        # The landmarkers need the same sort, unless the table is so large that they sample it.
        view.presorted.copy() if len(view) <= PAIR_ROWS else presort(view.values),
        Target.of(y[view.rows], settings.criterion),
        draws(seed, "tree", 2**31, 1)[0],
        max_depth=settings.max_depth,
        min_leaf=settings.min_samples_leaf,
    )


@intermediate
def leaf_nodes(tree: Tree) -> np.ndarray:
    return tree.nodes.compress(tree.nodes[:, COLUMN] < 0, axis=0).T


@intermediate
def split_nodes(tree: Tree) -> np.ndarray:
    return tree.nodes.compress(tree.nodes[:, COLUMN] >= 0, axis=0).T


@model_based(grows=True, source="Peng 2002")
def leaves(leaf_nodes: np.ndarray, view: View) -> float:
    """Number of leaves."""
    return (leaf_nodes.shape[1] - 1) * view.scale + 1


@model_based(grows=True, source="Peng 2002")
def nodes(leaves: float) -> float:
    """Number of splits."""
    return leaves - 1


@model_based(grows=True)
def nodes_per_attr(nodes: float, view: View) -> float:
    """Splits per encoded column."""
    return nodes / len(view.values)


@model_based(bounds=(0, 1))
def nodes_per_inst(nodes: float, nr_inst: int) -> float:
    """Splits per row."""
    return nodes / nr_inst


@per_part(grows=True, undefined=_NO_SPLIT, source="Peng 2002")
def nodes_per_level(split_nodes: np.ndarray, view: View) -> np.ndarray:
    """Number of splits at each depth."""
    return np.bincount(split_nodes[DEPTH]) * view.scale


@per_part(grows=True, undefined=_NO_SPLIT)
def nodes_repeated(split_nodes: np.ndarray, view: View) -> np.ndarray:
    """Number of splits on each column that has any."""
    counts = np.bincount(split_nodes[COLUMN])
    return counts[counts > 0] * view.scale


@per_part(source="Peng 2002")
def tree_depth(tree: Tree) -> np.ndarray:
    """Depth of each node, leaves included."""
    return tree.nodes[:, DEPTH]


@per_part(source="Peng 2002")
def leaves_branch(leaf_nodes: np.ndarray) -> np.ndarray:
    """Depth of each leaf."""
    return leaf_nodes[DEPTH]


@per_part(bounds=(0, 1))
def leaves_corrob(leaf_nodes: np.ndarray, view: View) -> np.ndarray:
    """Share of the rows in each leaf."""
    return leaf_nodes[SIZE] / len(view)


@per_part(bounds=(0, 1), source="Filchenkov 2015")
def leaves_per_class(class_sizes: np.ndarray, leaf_nodes: np.ndarray) -> np.ndarray:
    """Share of the leaves that predict each class, for classes with a leaf."""
    counts = np.bincount(leaf_nodes[CLASS])
    return counts[counts > 0] / leaf_nodes.shape[1]


@per_part(bounds=(0, 0.5))
def tree_shape(leaves_branch: np.ndarray) -> np.ndarray:
    """h 2^-h for each leaf of depth h: its part in the entropy of a random walk down the tree."""
    return leaves_branch * 0.5**leaves_branch


@per_part(undefined="the leaf is the root, or so deep that the value is too large to hold")
def leaves_homo(leaves: float, tree_shape: np.ndarray) -> np.ndarray:
    """Number of leaves over each leaf's `tree_shape`."""
    return leaves / tree_shape


@per_part(bounds=(0, 0.5))
def tree_imbalance(leaves_branch: np.ndarray) -> np.ndarray:
    """z 2^-z for each depth with leaves, z being the chance that a random walk ends there."""
    counts = np.bincount(leaves_branch)
    (depths,) = counts.nonzero()
    chance = counts[depths] * 0.5**depths
    return chance * 0.5**chance


@per_part(bounds=(0, 1))
def var_importance(tree: Tree) -> np.ndarray:
    """Each column's share of the fall in impurity; all 0 if there is none."""
    return tree.gains / (tree.gains.sum() or 1)
