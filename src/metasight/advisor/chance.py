"""Whether the best score can be told from that of guessing."""

import math

import numpy as np

from metasight.folds import FOLDS
from metasight.measures.probe import STAND_INS
from metasight.measures.probe.folds import tested_rows
from metasight.table.prepare import Prepared

# The best of ten cross-validated scores passes this many standard errors of one AUC on one in
# twenty shuffled tables. Chosen by `benchmarks/advice_chance.py --choose`.
STANDARD_ERRORS = 2.75
PROBES = [f"probe_{name}" for name in STAND_INS]


def standard_errors_above_chance(probe_scores: np.ndarray, table: Prepared) -> float:
    """The lead of the best probe over 0.5, by the AUC's spread under random labels.

    That is Mann and Whitney's, for a mean over folds and over pairs of classes. For a number it
    is the correlation that the best R² stands for, by its own spread.
    """
    classes, rows = len(table.classes or ()), tested_rows(table)
    if not classes:
        return math.sqrt(np.nanmax(probe_scores) * rows)
    variance = (classes / (classes - 1)) ** 2 * (1 + FOLDS / rows) / (12 * rows)
    return float(np.max(probe_scores) - 0.5) / math.sqrt(variance)
