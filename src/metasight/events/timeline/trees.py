"""Small boosted trees as a sum of conditions: each split adds a weight for the side taken."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
lazy import lightgbm

from metasight.compiled import kernel

_LEAVES = 8
# Thresholds drawn at random, among few of the many alike measures, carry over best to new subjects.
_SETTINGS = {
    "num_leaves": _LEAVES,
    "extra_trees": True,
    "max_bin": 63,
    "bin_construct_sample_cnt": 1_000,
    "lambda_l2": 1.0,
    "deterministic": True,
    "force_col_wise": True,
    "enable_bundle": False,
    "verbose": -1,
    # Its threads wait for each other by spinning, which on a busy machine takes 50 times as long.
    "num_threads": 1,
}
_MEASURES_PER_TREE = 60
# The learning rate times the number of rounds.
_LEARNED = 12.0
_BLOCK = 512


@dataclass(frozen=True)
class Trees:
    """Split `i` asks whether measure `measure[i]` is above `threshold[i]`, and adds
    `weights[i, side]` to score `output[i]`, where side 1 is yes.

    It is asked of the moments in slot `entry[i]` of its tree, and its own two sides fill the slots
    `exit[i]` and `exit[i] + 1`. Slot 0 holds all moments.
    """

    measure: np.ndarray
    threshold: np.ndarray
    entry: np.ndarray
    exit: np.ndarray
    output: np.ndarray
    weights: np.ndarray
    start: np.ndarray

    @classmethod
    def fit(
        cls, values: np.ndarray, targets: np.ndarray, classes: int, rounds: int, seed: int
    ) -> Trees:
        """`values` is (moment, measure). With 0 `classes`, the targets are amounts."""
        objective = "multiclass" if classes > 2 else "binary" if classes else "l2"
        settings = _SETTINGS | {
            "objective": objective,
            "num_class": classes if classes > 2 else 1,
            "learning_rate": _LEARNED / rounds,
            "feature_fraction": min(0.5, _MEASURES_PER_TREE / values.shape[1]),
            "min_data_in_leaf": int(np.clip(len(values) // 100, 2, 20)),
            "seed": seed,
        }
        # LightGBM holds targets as float32, which would round large amounts.
        centre = 0.0 if classes else float(targets.mean())
        dataset = lightgbm.Dataset(values, targets - centre, params=settings)
        dumped = lightgbm.train(settings, dataset, rounds).dump_model()
        outputs = dumped["num_tree_per_iteration"]
        start, splits = np.full(max(classes, 1), centre), list[tuple[Any, ...]]()
        for number, tree in enumerate(dumped["tree_info"]):
            output = number % outputs + (classes == 2)
            start[output] += _flatten(tree["tree_structure"], 0, output, splits, len(splits))[0]
        columns = list(zip(*splits, strict=True)) or [()] * 6
        measure, entry, exit_, output_of = (np.array(columns[at], np.int64) for at in (0, 2, 3, 4))
        weights = np.array(columns[5], float).reshape(-1, 2)
        threshold = _rounded(np.array(columns[1], float), values.std(axis=0, dtype=float)[measure])
        return cls(measure, threshold, entry, exit_, output_of, weights, start)

    def compacted(self) -> tuple[Trees, np.ndarray]:
        """With only the measures that are used, and which those are."""
        used, measure = np.unique(self.measure, return_inverse=True)
        return replace(self, measure=measure), used

    def scores(self, measured: np.ndarray) -> np.ndarray:
        """(moment, output) from (measure, moment)."""
        return self._run(measured, count=False)[0].T + self.start

    def taken(self, measured: np.ndarray) -> np.ndarray:
        """How many of the moments take each side of each split."""
        return self._run(measured, count=True)[1]

    def _run(self, measured: np.ndarray, *, count: bool) -> tuple[np.ndarray, np.ndarray]:
        arrays = (getattr(self, field.name) for field in fields(self)[:-1])
        return _run(np.ascontiguousarray(measured), *arrays, len(self.start), count)

    def check(self, measures: int, outputs: int) -> None:
        """The kernel indexes with these arrays, and does not check."""
        size = len(self.measure)
        arrays = [getattr(self, field.name) for field in fields(self)]
        shapes = [(size,)] * 5 + [(size, 2), (outputs,)]
        if [a.shape for a in arrays] != shapes or "".join(
            a.dtype.kind for a in arrays
        ) != "ifiiiff":
            raise ValueError("its trees have the wrong shapes or types")
        slots = 2 * _LEAVES - 2
        ends = {"measure": measures, "entry": slots + 1, "exit": slots, "output": outputs}
        if not all(
            ((a := getattr(self, n)) >= 0).all() and (a < end).all() for n, end in ends.items()
        ):
            raise ValueError("a tree names an unknown measure or class")
        if not all(np.isfinite(array).all() for array in arrays):
            raise ValueError("it holds numbers that are not finite")


def _flatten(
    node: dict[str, Any], slot: int, output: int, splits: list[tuple[Any, ...]], root: int
) -> tuple[float, float]:
    """Append a node's splits, parents first. Gives its mean value and its number of moments."""
    if "leaf_value" in node:
        return node["leaf_value"], node.get("leaf_count", 1)
    at = len(splits)
    exit_ = 1 + 2 * (at - root)
    splits.append(())
    sides = [
        _flatten(node[child], exit_ + side, output, splits, root)
        for side, child in enumerate(("left_child", "right_child"))
    ]
    (left, in_left), (right, in_right) = sides
    mean = (left * in_left + right * in_right) / (in_left + in_right or 1)
    weights = (left - mean, right - mean)
    splits[at] = (node["split_feature"], node["threshold"], slot, exit_, output, weights)
    return mean, in_left + in_right


def _rounded(thresholds: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """To about a hundredth of each measure's spread, so that a rule is short to print."""
    step = 10 ** np.floor(np.log10(np.maximum(spreads, 1e-30) / 30))
    return (np.rint(thresholds / step) * step).astype(np.float32)


@kernel
def _run(
    measured: np.ndarray,
    measure: np.ndarray,
    threshold: np.ndarray,
    entry: np.ndarray,
    exit_: np.ndarray,
    output: np.ndarray,
    weights: np.ndarray,
    outputs: int,
    count: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Every split is asked of every moment: that vectorises, where walking a tree would not."""
    moments = measured.shape[1]
    scores, taken = np.zeros((outputs, moments)), np.zeros((len(measure), 2), np.int64)
    slots = np.ones((2 * _LEAVES, _BLOCK), np.int32)
    for first in range(0, moments, _BLOCK):
        size = min(_BLOCK, moments - first)
        for split in range(len(measure)):
            values, limit = measured[measure[split], first : first + size], threshold[split]
            inside, no, yes = slots[entry[split]], slots[exit_[split]], slots[exit_[split] + 1]
            total = scores[output[split], first : first + size]
            if_no, if_yes = weights[split, 0], weights[split, 1]
            for at in range(size):
                yes[at] = inside[at] & np.int32(values[at] > limit)
            for at in range(size):
                no[at] = inside[at] ^ yes[at]
            for at in range(size):
                total[at] += no[at] * if_no + yes[at] * if_yes
            if count:
                for at in range(size):
                    taken[split, 0] += no[at]
                    taken[split, 1] += yes[at]
    return scores, taken
