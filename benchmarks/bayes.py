"""The four Bayesian tests against the results in baycomp's manual, with their CPU time.

Usage: python benchmarks/bayes.py ACCURACIES

ACCURACIES is docs/code/accuracies.txt of github.com/janezd/baycomp. baycomp is not timed beside
us: its hierarchical test needs Stan.
"""

import sys
from pathlib import Path
from time import process_time

import numpy as np

from metasight.study import bayes


def read_accuracies(path):
    tables, datasets = {}, []
    for line in Path(path).read_text().splitlines():
        if len(words := line.split()) == 1:
            rows = tables[words[0]] = []
        elif words:
            rows.append([float(word) for word in words[-100:]])
            datasets.append(words[0])
    return {name: np.array(rows) for name, rows in tables.items()}, datasets


def main(path):
    tables, datasets = read_accuracies(path)
    nbc, j48, hnb = tables["nbc"], tables["j48"], tables["hnb"]
    sonar = datasets.index("sonar")
    means = nbc.mean(axis=1), j48.mean(axis=1)
    cases = [
        (bayes.correlated_t, (nbc[sonar, :10], j48[sonar, :10]), {"rope": 0.5, "runs": 1},
         (0.285845, 0.269152, 0.445003)),
        (bayes.hierarchical, (nbc[:, :10], j48[:, :10]), {"rope": 1, "runs": 1},
         (0.0795, 0.0365, 0.884)),
        (bayes.signed_rank, means, {"rope": 1}, (0.23014, 0.00674, 0.76312)),
        (bayes.sign, means, {"rope": 1}, (0.26508, 0.13274, 0.60218)),
        (bayes.hierarchical, (nbc, hnb), {"rope": 1, "runs": 10}, (0, 0.002, 0.998)),
        (bayes.hierarchical, (nbc[:9], j48[:9]), {"rope": 1, "runs": 10}, None),
        (bayes.hierarchical, (np.tile(nbc, (10, 1)), np.tile(j48, (10, 1))),
         {"rope": 1, "runs": 10}, None),
    ]  # fmt: skip
    print("| Test | Scores | Ours | Published | Largest gap | R-hat | Effective draws | CPU s |")
    print("|---|---|---|---|---|---|---|---|")
    for test, scores, options, published in cases:
        start = process_time()
        result = test(*scores, **options)
        seconds = process_time() - start
        mixing = result.convergence
        cells = [
            test.__name__,
            " x ".join(map(str, scores[0].shape)),
            ", ".join(f"{p:.4f}" for p in result),
            ", ".join(f"{p:.4f}" for p in published or ()),
            f"{np.abs(np.subtract(result, published)).max():.1e}" if published else "",
            f"{mixing.r_hat:.3f}" if mixing else "",
            f"{mixing.effective_draws:,.0f}" if mixing else "",
            f"{seconds:.2f}",
        ]
        print("|", " | ".join(cells), "|")


if __name__ == "__main__":
    main(sys.argv[1])
