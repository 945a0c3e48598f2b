"""Save real tables as text in several forms, read them with no options, and compare.

Usage: python benchmarks/reading_round_trip.py FOLDER_OF_PARQUET_FILES [EVERY_NTH] [FIRST]

Each table is cut to 300 rows and its last 60 columns; the last is the target. Text cannot say
that numbers are category codes, so the table to match has its categories as plain values.
"""

import io
import sys
from collections import Counter
from pathlib import Path

import pandas as pd

from metasight.errors import InputError
from metasight.table.prepare import prepare
from metasight.table.read import read_table

FORMS = {
    "CSV": lambda frame: frame.to_csv(index=False),
    "No header, ? for gaps": lambda frame: frame.to_csv(index=False, header=False, na_rep="?"),
    "Title, semicolons, decimal commas": lambda frame: (
        "Export\n\n" + frame.to_csv(index=False, sep=";", decimal=",")
    ),
}


def key(frame):
    """Without the names, which the column rules look at and a headerless file lacks."""
    try:
        return prepare(frame.iloc[:, :-1].to_numpy(object), frame.iloc[:, -1]).content_key()
    except InputError:
        return None


def main(folder, step=1, first=0):
    counts = {form: Counter() for form in FORMS}
    for path in sorted(Path(folder).glob("*.parquet"))[int(first) :: int(step)]:
        frame = pd.read_parquet(path).iloc[:300, -60:]
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("category"), object))
        frame = frame.astype(dict.fromkeys(frame.select_dtypes("float32"), float))
        expected = key(frame)
        for form, write in FORMS.items():
            try:
                found = read_table(io.StringIO(write(frame)), False)
                verdict, why = "same" if key(found.X) == expected else "different", found.notes
            except InputError as error:
                verdict, why = "refused", error
            counts[form][verdict] += 1
            if verdict != "same":
                print(path.stem, form, verdict, why, sep=" | ", file=sys.stderr)
    print("| Form | Same | Refused | Different |\n|---|---|---|---|")
    for form, count in counts.items():
        print(f"| {form} | {count['same']} | {count['refused']} | {count['different']} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
