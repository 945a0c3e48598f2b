"""Damage small files at random: each must give a table or our own error, and quickly.

Usage: python benchmarks/reading_fuzz.py [CASES_PER_FORMAT] [SEED]    (default: 2000, 0)
"""

import gzip
import io
import random
import sys
import traceback
import zipfile
from collections import Counter
from time import process_time

import pandas as pd

from metasight.errors import InputError
from metasight.io.series.read import read_series
from metasight.table.prepare import prepare
from metasight.table.read import read_table

ARFF = b"""% CLASSINDEX: 4
@relation 'r s'
@attribute 'a b' real % remark
@attribute day date "dd/MM/yyyy"
@attribute note string
@attribute class {'x y', z}
@data
1.5,01/02/2024,'it\\'s','x y'
?,?,"two, words",z,{2}
{0 3, 2 w, 3 z}
"""
KEEL = b"""@relation r
@attribute a integer [1, 3]
@attribute b real[0.0,1.0]
@attribute c {0, 1}
@inputs a, b
@outputs c
@data
1, 0.5, 1
2, <null>, 0
"""
TS = b"@problemName p\n@dimensions 2\n@classLabel true a b\n@data\n1,2.5,3:4,?,6:a\n7:8,9:b\n"
STAMPED = b"""@timeStamps true
@classLabel true a b
@data
(2024-01-01 10:00:00,1),(2024-01-01 10:00:30,2):(2024-01-01 10:00:10,5):a
(2024-01-02 09:15:00,3):(2024-01-02 09:15:00,?):b
"""
LONG = b"id,time,flow,valve,label\np,0,1.5,open,a\np,1,2,shut,a\nq,0,,open,b\nq,2,3,open,b\n"
FRAME = pd.DataFrame(
    {
        "day": ["31/01/2024", "01/02/2024 10:30", None, "2024-03-01"],
        "x": [1.5, -2000.25, None, 3.0],
        "paid": ["1.234,50 €", "(12)", "-", "7"],
        "class": ["a", "b, c", "a", "é"],
    }
)
PIECES = [
    *(bytes([byte]) for byte in b",;\t |'\"\\%#{}[]@?.-e\n\r\0\xff"),
    *(b"", b"", b"9" * 30, b"1e999", b"nan", b"Total", b"\n\n", b",,,", "\uff11\u2212".encode()),
]


def damaged(data, rng):
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        piece = rng.choice(PIECES) if rng.random() < 0.8 else data[other : other + 25]
        data = data[:at] + piece + data[at + rng.choice([0, 0, 1, 1, 5, 40]) :]
    return data


def damaged_workbook(data, rng):
    """Damage inside the archive, since its checksums would catch any from outside."""
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(out := io.BytesIO(), "w") as new:
        chosen = rng.choice([name for name in old.namelist() if name.startswith("xl/w")])
        for name in old.namelist():
            new.writestr(name, damaged(old.read(name), rng) if name == chosen else old.read(name))
    return out.getvalue()


def flipped(data, rng):
    at = rng.randrange(len(data))
    return data[:at] + rng.randbytes(1) + data[at + 1 :]


def read_and_prepare(file):
    table = read_table(file)
    prepare(table.X, table.y)


def outcome(read, data):
    try:
        read(io.BytesIO(data))
    except InputError:
        return "refused"
    except KeyboardInterrupt:
        raise
    except BaseException:  # a panic in a Rust library is no Exception
        print(repr(data[:400]), traceback.format_exc(-3), sep="\n", file=sys.stderr)
        return "crashed"
    return "read"


def main(cases=2000, seed=0):
    FRAME.to_excel(workbook := io.BytesIO(), index=False)
    text = FRAME.to_csv(index=False).encode()
    formats = {
        "ARFF": (ARFF, damaged),
        "KEEL": (KEEL, damaged),
        "CSV": (text, damaged),
        "CSV, no header": (FRAME.to_csv(sep=";", decimal=",", header=False).encode(), damaged),
        "gzip": (gzip.compress(text, mtime=0), flipped),
        "Excel": (workbook.getvalue(), damaged_workbook),
        "Excel, bytes": (workbook.getvalue(), flipped),
        "Parquet": (FRAME.to_parquet(), flipped),
    }
    series = {".ts": (TS, damaged), ".ts, stamped": (STAMPED, damaged), "Long CSV": (LONG, damaged)}
    rng, crashes = random.Random(seed), 0
    print("| Format | Read | Refused | Crashed | Slowest, CPU s |\n|---|---|---|---|---|")
    for name, (data, damage) in (formats | series).items():
        read = read_series if name in series else read_and_prepare
        counts, slowest = Counter(), 0
        for _ in range(cases):
            start = process_time()
            counts[outcome(read, damage(data, rng))] += 1
            slowest = max(slowest, process_time() - start)
        cells = (counts[kind] for kind in ("read", "refused", "crashed"))
        print(f"| {name} | {' | '.join(map(str, cells))} | {slowest:.2f} |", flush=True)
        crashes += counts["crashed"]
    return crashes > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
