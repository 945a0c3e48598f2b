"""A target that follows the order of the rows, or of an identifier."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metasight.checkup.exam import Exam
from metasight.checkup.finding import Finding
from metasight.table import roles
from metasight.table.column_types import fit_type
from metasight.table.giveaway import unexplained_by

# Sorted by the target, or in long runs of it. Rows that are merely alike in pairs leave more.
_MOST_UNEXPLAINED = 0.3


def identifiers(exam: Exam) -> Iterator[Finding]:
    schema, positions = exam.whole.schema, exam.whole.positions[exam.screened_rows]
    for name in (*schema.having(roles.ROW_NUMBER.name), *schema.having(roles.IDENTIFIER.name)):
        cells = exam.cells(name)
        if cells is not None and any(_follows(exam, key) for key in _keys(cells.iloc[positions])):
            yield Finding(
                "leak",
                (name,),
                f"The target follows the order of {name!r}.",
                "No score here uses that column, but a model that does will look nearly perfect.",
                "Keep it out of any model. If it shows when rows were collected, check that "
                "nothing else changed over that time.",
                serious=True,
            )


def row_order(exam: Exam) -> Iterator[Finding]:
    if sorted_by_target(exam):
        yield Finding(
            "order",
            (),
            "The rows are sorted by the target, or come in long runs of it.",
            "The folds here are shuffled, so no score is affected.",
            "Shuffle before any split of your own, and use no row number as a feature.",
        )


def sorted_by_target(exam: Exam) -> bool:
    return _follows(exam, exam.screened_rows)


def _keys(cells: pd.Series) -> list[np.ndarray]:
    """Numbers by size; text by the alphabet, and by length first so that C9 precedes C10."""
    values, levels = fit_type(cells)[1]
    if levels is None:
        return [values]
    text = np.array([*levels, ""])[np.nan_to_num(values, nan=-1).astype(np.intp)]
    alphabetic = np.unique(text, return_inverse=True)[1]
    return [alphabetic, alphabetic + np.strings.str_len(text) * len(text)]


def _follows(exam: Exam, key: np.ndarray) -> bool:
    return unexplained_by(key, exam.screened[1]) <= _MOST_UNEXPLAINED
