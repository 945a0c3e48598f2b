"""Print a benchmark's rows as a Markdown table."""

import numpy as np


def show(title, rows):
    names = list(dict.fromkeys(name for row in rows for name in row))
    print(f"\n{title}\n\n| {' | '.join(names)} |\n|{'---|' * len(names)}")
    for row in rows:
        print(f"| {' | '.join(cell(row.get(name, '')) for name in names)} |", flush=True)


def cell(value):
    if not isinstance(value, float | np.floating):
        return str(value)
    return (
        f"{value:.4f}"
        if abs(value) < 0.1
        else f"{value:.3g}"
        if abs(value) < 1e3
        else f"{value:,.0f}"
    )
