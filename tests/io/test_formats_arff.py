import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metasight.errors import InputError, LimitError
from metasight.io.read import read_frame
from metasight.table.prepare import prepare
from metasight.table.read import read_table

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)

DENSE = """% A comment
@RELATION 'a test'
@ATTRIBUTE 'wage, net'\tREAL % per hour
@attribute legs INTEGER [0,9]
@attribute status{ '<0', "0<=X<200",
   5%, O'Neil}
@attribute note string
@attribute class {good, bad}

@DATA
1.5,4,'<0','it\\'s 50 %\\nso',good
% between rows
?, 2, "0<=X<200", plain, bad % a remark
2e1\t0\t5%\t'a, b'\tgood
-1,?,O'Neil,?,bad,{2.5}
"""
KEEL = """@relation heart
@attribute Chd {0, 1}
@attribute Id integer[1, 3]
@attribute Sbp real [101.0, 218.0]
@inputs Sbp
@outputs Chd
@data
1, 1, 160.5
0, 2, <null>
"""
SPARSE = """@relation s
@attribute a numeric
@attribute b numeric
@attribute class {'class one','class two'}
@data
{0 1.5, 2 'class two'}
{}
{1 ?,2 "class one"}, {3}
"""


def table(text, **options):
    return read_table(io.StringIO(text), **options)


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def test_quotes_comments_gaps_and_weights():
    found = table(DENSE)
    assert list(found.X) == ["wage, net", "legs", "status", "note"]
    assert cells(found.X) == [
        [1.5, 4, "<0", "it's 50 %\nso"],
        [None, 2, "0<=X<200", "plain"],
        [20, 0, "5%", "a, b"],
        [-1, None, "O'Neil", None],
    ]
    assert found.y.tolist() == ["good", "bad", "good", "bad"]
    assert "weights" in found.notes[0]


def test_sparse_rows_omit_zero_and_the_first_level():
    found = table(SPARSE)
    assert cells(found.X) == [[1.5, 0], [0, 0], [0, None]]
    assert found.y.tolist() == ["class two", "class one", "class one"]


def test_keel_declares_its_inputs_and_output():
    found = table(KEEL)
    assert (list(found.X), cells(found.X)) == (["Sbp"], [[160.5], [None]])
    assert found.y.tolist() == ["1", "0"]
    assert "'Id'" in found.notes[0]
    with pytest.raises(InputError, match="2 targets"):
        table(KEEL.replace("@outputs Chd", "@outputs Chd, Id"))


def test_a_class_index_comment_names_the_target():
    assert table("% CLASSINDEX: 3\n" + DENSE).y.name == "status"


def test_numbered_levels_stay_categories():
    text = "@relation r\n@attribute a {1,2}\n@attribute class {x,y}\n@data\n1,x\n2,y\n3,y\n"
    found = table(text)
    assert prepare(found.X, found.y).columns.levels == (("1", "2", "3"),)
    assert "does not declare: '3'" in found.notes[0]


@pytest.mark.parametrize(
    ("format", "value"),
    [("", "2024-02-01T00:00:00"), ("\"dd/MM/yyyy 'at' HH\"", "01/02/2024 at 00")],
)
def test_a_date_is_read_by_its_format_and_then_used_as_one(format, value):
    header = f"@relation r\n@attribute day date {format}\n@attribute x real\n@attribute c {{a,b}}\n"
    found = table(header + "@data\n" + f"'{value}',1.5,a\n" * 4 + "?,2,b\n")
    assert found.X["day"][0] == pd.Timestamp("2024-02-01")
    assert "Learners get 'day' as calendar parts" in prepare(found.X, found.y).notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (KEEL + "1, 3\n", "Line 10 has 2 value.* 3 attributes"),
        (KEEL + "1, 3, high\n", "Line 10 has 'high' for the numeric attribute 'Sbp'"),
        (KEEL + "'1, 3, 4\n", "Line 10 has a quote"),
        (SPARSE + "{3 1}\n", "Line 9 is not a sparse row"),
        (SPARSE + "{0 1\n", "Line 9 is not a sparse row"),
        (KEEL.replace("real", "relational"), "Line 4.*'relational"),
        (KEEL.replace("@data", "data"), "Line 7"),
        (KEEL.partition("@data")[0], "no @data"),
        (KEEL.partition("1, 1,")[0], "no rows"),
        (KEEL.replace("@inputs Sbp", "@inputs Age"), "'Age'"),
    ],
)
def test_damage_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        table(text)


words = st.text("ab,'\"\\%{}@ ?é\n1", min_size=1, max_size=6).filter(
    lambda w: w == w.strip() != "?"
)
numbers = st.floats(allow_nan=False, allow_infinity=False)


@seeded
@given(
    st.lists(st.tuples(st.none() | numbers, st.none() | words, words), min_size=1, max_size=5),
    words,
    st.sampled_from("'\""),
    st.sampled_from([",", " , ", "\t", "sparse"]),
    st.booleans(),
)
def test_what_is_written_is_read_back(rows, name, quote, sep, keel):
    def write(value):
        if not isinstance(value, str):
            return ("<null>" if keel else "?") if value is None else repr(value)
        escaped = value.replace("\\", "\\\\").replace(quote, "\\" + quote).replace("\n", "\\n")
        return quote + escaped + quote

    levels = ", ".join(write(row[2]) for row in rows)
    text = f"@relation r\n@attribute x real{' [0, 1]' * keel}\n@attribute s string\n"
    text += f"@attribute {write(name)} {{{levels}}}\n" + f"@outputs {write(name)}\n" * keel
    text += "@data\n"
    for row in rows:
        sparse = ", ".join(f"{at} {write(value)}" for at, value in enumerate(row) if value != 0)
        text += (f"{{{sparse}}}" if sep == "sparse" else sep.join(map(write, row))) + "\n"
    found = read_frame(io.StringIO(text))
    assert list(found.frame) == ["x", "s", name]
    assert cells(found.frame) == [list(row) for row in rows]
    assert found.targets == (name,) * keel


@seeded
@given(st.sampled_from([DENSE, KEEL, SPARSE]), st.integers(0, 2**32))
def test_an_edited_file_gives_a_table_or_our_error(text, seed):
    rng = np.random.default_rng(seed)
    for at in rng.integers(len(text), size=rng.integers(1, 4)):
        text = text[:at] + rng.choice([*",'\"\\%{}@ ?\n9", ""]) + text[at + rng.integers(4) :]
    with suppress(InputError):
        found = table(text)
        assert 0 < len(found.X) == len(found.y) < text.count("\n")


@pytest.mark.parametrize(
    ("row", "values"),
    [
        ("1,p {5}", [1, "p"]),
        ("1 p{5}", [1, "p"]),
        ("{0 1, 1 p} {5}", [1, "p"]),
        ("1,p%note", [1, "p"]),
        ("1,p%it's a note, no more", [1, "p"]),
        ("1,p {5}%note", [1, "p"]),
        ("1,5%", [1, "5%"]),
        ("1,5% %note", [1, "5%"]),
        ("1,'a{'", [1, "a{"]),
        ("1,'a{'%note", [1, "a{"]),
        ("1,'b {5}'", [1, "b {5}"]),
        ("{1 'a{'}", [0, "a{"]),
    ],
)
def test_weights_comments_and_braces(row, values):
    header = "@relation r\n@attribute 'x{' real%note\n@attribute c {'b {5}',\n'a{',5%,p}\n@data%\n"
    found = read_frame(io.StringIO(header + row))
    assert (list(found.frame), cells(found.frame)) == (["x{", "c"], [values])


def test_a_sparse_file_too_large_to_be_dense_is_refused_with_its_size():
    names = "".join(f"@attribute a{at} real\n" for at in range(40_000))
    with pytest.raises(LimitError, match=r"12\.8 GB"):
        table(f"@relation r\n{names}@data\n" + "{0 1}\n" * 40_000)
