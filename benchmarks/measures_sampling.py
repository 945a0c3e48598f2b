"""How far the default samples put a value from that of `exact=True`, on generated tables.

    python benchmarks/measures_sampling.py

Each error is the root mean square over three seeds, relative to the exact value.
"""

import numpy as np
from sklearn.datasets import make_classification

from metasight.measures.describe import describe

CASES = {
    "20,000 of 60,000 rows": (
        (60_000, 8),
        "concept sil int pb vdu one_nn best_node linear_discr naive_bayes n1 n2 n3 lsc t1",
    ),
    "5,000 of 20,000 rows": ((20_000, 8), "density cls_coef hubs l1 l2"),
    "1,000 or 2,000 of 4,000 columns": ((200, 4_000), "cor cov attr_conc two_itemset"),
}
SEEDS = range(3)


def main():
    print("| Sample | Value | Exact | Error |\n|---|---|--:|--:|")
    for title, ((rows, columns), names) in CASES.items():
        X, y = make_classification(
            rows, columns, n_informative=6, n_classes=3, weights=[0.6, 0.3], random_state=0
        )
        settings = {"measures": names.split(), "summaries": "mean", "n_jobs": 1}
        exact = describe(X, y, exact=True, **settings).values
        squares = sum((describe(X, y, seed=seed, **settings).values - exact) ** 2 for seed in SEEDS)
        for name, error in (np.sqrt(squares / len(SEEDS)) / exact.abs()).items():
            print(f"| {title} | `{name}` | {exact[name]:.4g} | {error:.1%} |", flush=True)


if __name__ == "__main__":
    main()
