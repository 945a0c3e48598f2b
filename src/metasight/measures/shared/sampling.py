"""Where exact work ends, and the seeded samples that stand in for the table beyond that."""

import numpy as np

from metasight.folds import within_quota
from metasight.measures.registry import MakeRng, Qualified

PAIR_ROWS = 20_000
GRAPH_ROWS = 5_000
NORMALITY_ROWS = 5_000
PAIR_COLUMNS = 1_000
MATRIX_COLUMNS = 2_000
CLASS_PAIRS = 5_000
CLASS_PAIR_ROWS = 4_000_000
INDICATOR_CELLS = 64_000_000

# Starting threads costs about as much as this many simple steps.
_WORTH_THREADS = 2_000_000


def stratified_rows(strata: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """About `size` row positions, in order. Each class keeps its share, and two rows at least."""
    sizes = np.bincount(strata)
    ends = np.cumsum(sizes)
    shares = np.diff(ends * size // len(strata), prepend=0)
    quotas = np.maximum(shares, np.minimum(sizes, 2))
    quotas[sizes.argmax()] -= min(quotas.sum() - size, quotas[sizes.argmax()] // 2)
    return np.sort(within_quota(rng.permutation(len(strata)), strata, quotas))


def at_most(
    limit: int, total: int, what: str, exact: bool, make_rng: MakeRng
) -> np.ndarray | Qualified:
    """The positions of `total` things, or of a sample of them."""
    if exact or total <= limit:
        return np.arange(total)
    chosen = np.sort(make_rng().choice(total, limit, replace=False))
    return Qualified(chosen, remark(limit, total, what))


def remark(size: int, total: int, what: str) -> str:
    return f"From a seeded sample of {size:,} of the {total:,} {what}."


def threads_for(steps: float, n_jobs: int) -> int:
    return n_jobs if steps > _WORTH_THREADS else 1


def shares_of(count: int, steps: float, n_jobs: int) -> list[slice]:
    """`count` independent tasks, as one run for each thread that their `steps` are worth."""
    size = -(-count // threads_for(steps, n_jobs))
    return [slice(first, first + size) for first in range(0, count, size)]
