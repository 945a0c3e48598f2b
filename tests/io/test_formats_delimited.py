"""One table, saved in the ways that people save it, reads the same or names the cause."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metasight.errors import InputError
from metasight.io.read import read_frame

rng = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "age": rng.integers(18, 80, 30),
        "income": rng.integers(90_000, 900_000_000, 30) / 100,
        "Größe": rng.normal(0, 2, 30).round(3),
        "city": rng.choice(["Zürich", "New York", "Paris, TX"], 30),
        "class": rng.choice(["good", "bad"], 30),
    }
)
CSV = CLEAN.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CSV.splitlines()


def read(text, /, **overrides):
    return read_frame(io.BytesIO(text if isinstance(text, bytes) else text.encode()), **overrides)


def lines(*parts):
    return "\n".join(parts) + "\n"


def spelled(write, sep=",", columns=("income", "Größe")):
    return CLEAN.assign(**{name: CLEAN[name].map(write) for name in columns}).to_csv(
        index=False, sep=sep
    )


def european(value, thousands="."):
    return f"{value:,}".replace(",", "_").replace(".", ",").replace("_", thousands)


FORMS = {
    "clean": (CSV, None),
    "semicolons": (CLEAN.to_csv(index=False, sep=";"), "semicolons"),
    "tabs": (CLEAN.to_csv(index=False, sep="\t"), "tabs"),
    "pipes": (CLEAN.to_csv(index=False, sep="|"), "pipes"),
    "spaces": (CLEAN.to_csv(index=False, sep=" "), "spaces"),
    "comment header": ("# " + CLEAN.to_csv(index=False, sep=" "), "spaces"),
    "sep line": ("sep=;\n" + CLEAN.to_csv(index=False, sep=";"), None),
    "all quoted": (CLEAN.to_csv(index=False, quoting=csv.QUOTE_ALL), None),
    "single quotes": (CLEAN.to_csv(index=False, quoting=2, quotechar="'"), "quote mark"),
    "padded": (CLEAN.to_csv(index=False, sep="|", quoting=2).replace("|", " , "), None),
    "decimal commas": (CLEAN.to_csv(index=False, sep=";", decimal=","), "decimal comma"),
    "quoted decimal commas": (CLEAN.to_csv(index=False, decimal=","), "decimal comma"),
    "thousands commas": (spelled("{:,}".format), "thousands"),
    "thousands points": (spelled(european, ";"), "thousands"),
    "thousands spaces": (spelled(lambda v: european(v, "\u202f"), ";"), "thousands"),
    "thousands apostrophes": (spelled(lambda v: f"{v:,}".replace(",", "'")), "thousands"),
    "currency": (spelled("${:,}".format, columns=["income"]), "currency"),
    "brackets": (spelled(lambda v: f"({-v})" if v < 0 else v), None),
    "trailing minus": (spelled(lambda v: f"{-v}-" if v < 0 else v), None),
    "minus sign": (CSV.replace("-", "\u2212"), None),
    "exponents": (spelled("{:.17E}".format), None),
    "byte-order mark": (CSV.encode("utf-8-sig"), None),
    "windows": (CSV.replace("\n", "\r\n").encode("cp1252"), "cp1252"),
    "utf-16": (CLEAN.to_csv(index=False, sep="\t").encode("utf-16"), "utf_16"),
    "decomposed name": (CSV.replace("ö", "o\u0308"), None),
    "old mac": (CSV.replace("\n", "\r"), None),
    "blank rows": (lines("", HEADER, "", *ROWS[:5], "  ", ",,,,", *ROWS[5:], ",,,,", ""), None),
    "blank rows, windows": (lines("T", "", HEADER, "", *ROWS).replace("\n", "\r\n"), "above"),
    "trailing separators": (CSV.replace("\n", ",\n"), None),
    "trailing in rows only": (lines(HEADER, *(row + "," for row in ROWS)), None),
    "trailing in some rows": (lines(HEADER + ",", *ROWS[:9], *(r + "," for r in ROWS[9:])), None),
    "title": (lines("Loans, by city", "", CSV), "above the table"),
    "padded title": (lines("Loans,,,,", "Exported,2024-01-31,,,", ",,,,", CSV), "above the table"),
    "group names": (lines("Person,,,Loan,", CSV), "above the table"),
    "comments": (lines("# made by hand", HEADER, *ROWS[:5], "# more", *ROWS[5:]), "above"),
    "units": (lines(HEADER, "years,EUR,m,,", *ROWS), "units"),
    "no units": (lines(HEADER, "-,-,-,,", *ROWS), "units"),
    "header again": (lines(HEADER, *ROWS[:9], HEADER, *ROWS[9:]), "repeat"),
    "totals": (CSV + "Total,123.5,4.5,,\n", "below the table"),
    "totals in text": (CSV + ",,,Total,\n", "below"),
    "remark": (CSV + "\nSource: our survey\n", "below the table"),
    "code fence": (lines("```csv", CSV + "```"), "below the table"),
}


@pytest.mark.parametrize(("text", "note"), FORMS.values(), ids=FORMS)
def test_every_form_gives_the_clean_table(text, note):
    found = read(text)
    pd.testing.assert_frame_equal(found.frame, CLEAN, check_exact=True)
    assert any(note in line for line in found.notes) if note else not found.notes


@pytest.mark.parametrize(
    "text",
    [
        lines(*ROWS),
        lines("Loans", *ROWS),
        CLEAN.to_csv(index=False, header=False, sep=";", decimal=","),
    ],
)
def test_a_missing_header_loses_no_row(text):
    found = read(text)
    assert list(found.frame) == [f"column_{at}" for at in range(1, 6)]
    assert found.frame.to_numpy().tolist() == CLEAN.to_numpy().tolist()
    assert any("--header" in note for note in found.notes)


@pytest.mark.parametrize(
    ("first", "rows", "is_header"),
    [
        ("0,1,2", ["1.5,2.5,1", "2.5,0.5,0"], True),
        ("0,1,class", ["1.5,2.5,1", "2.5,0.5,0"], True),
        ("2019,2020,kind", ["1.5,2.5,a", "2.5,0.5,b"], True),
        (",size", ["0,2.5", "1,0.5"], True),
        ("colour,y,kind", ["red,y,a", "blue,n,b"], True),
        ("red,n,b", ["red,y,a", "blue,n,b"], False),
        ("0.5,3.5,rare", ["1.5,2.5,a", "2.5,0.5,b"], False),
        (",,,,a", ["1,2,3,4,a", "4,3,2,1,b"], False),
        ("1,y,a", ["1,y,a", "2,n,b"], False),
        ("oops,7,3,5", ["1,2,3,4", "4,3,2,1"], False),
    ],
)
def test_the_first_row_is_told_by_the_rows_below(first, rows, is_header):
    found = read(lines(first, *rows * 10))
    assert (found.named, len(found.frame)) == (is_header, 21 - is_header)
    assert read(lines(first, *rows * 10), header=not is_header).named != is_header


@pytest.mark.parametrize(
    "above", [["Made by,Ann", "Rows,20", ""], ["Report,,", "Made by,Ann,"], ["Report", ""]]
)
def test_details_above_a_table_without_numbers(above):
    found = read(lines(*above, "colour,size,kind", *["red,big,a", "blue,small,b"] * 10))
    assert (list(found.frame), len(found.frame)) == (["colour", "size", "kind"], 20)


def test_a_markdown_table():
    found = read(lines("| x | kind |", "|---:|---|", "| 1.5 | a |", "| 2.5 | b |"))
    assert found.frame.to_dict("list") == {"x": [1.5, 2.5], "kind": ["a", "b"]}


def test_repeated_blank_and_absent_names():
    found = read(lines(",size,size,class", "0,1.5,2,a", "1,2.5,3,b"))
    assert list(found.frame) == ["Unnamed: 0", "size", "size.1", "class"]
    assert "'size.1'" in found.notes[0]
    from_r = read(lines("size class", *(f'"{at}" 1.5 a' for at in range(9))))
    assert list(from_r.frame) == ["Unnamed: 0", "size", "class"]


@pytest.mark.parametrize("gap", ["", "?", " ? ", "NA", "n/a", "NULL", "NaN", "#N/A"])
def test_spellings_of_missing(gap):
    frame = read(lines("x,kind", "1.5,cat", f"{gap},dog", f"2.5,{gap}")).frame
    assert frame.isna().to_numpy().tolist() == [[False, False], [True, False], [False, True]]
    assert frame["x"].sum() == 4


def test_words_that_are_gaps_only_among_numbers():
    text = lines("x,care,region", "1.5,none,EU", "-,full,NA", "#DIV/0!,-,US", "-999,full,NA")
    frame = read(text, missing=["-999"]).frame
    assert frame["x"].isna().tolist() == [False, True, True, True]
    assert "'-', '#DIV/0!'" in read(text).notes[0]
    assert frame["care"].tolist() == ["none", "full", "-", "full"]
    assert frame["region"].tolist() == ["EU", "NA", "US", "NA"]


def test_a_slip_among_numbers_is_missing_unless_the_column_is_text():
    text = lines("x,size,y", *(f"{at}.5,{at % 3},a" for at in range(80)), "about 3,4+,b")
    found = read(text)
    assert found.frame["x"].isna().sum() == 1
    assert "'about 3'" in found.notes[0]
    assert found.frame["size"].iloc[-1] == "4+"
    assert read(text, text=["x"]).frame["x"].iloc[-1] == "about 3"


@pytest.mark.parametrize(
    ("value", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)]
)
def test_an_ambiguous_mark_needs_the_option_or_another_column(value, point, comma):
    text = lines("x;y", *["950;1"] * 300, f"{value};2")
    with pytest.raises(InputError, match=f"'x', '{value}'.*--decimal"):
        read(text)
    for mark, expected in ((".", point), (",", comma)):
        assert read(text, decimal=mark).frame["x"].iloc[-1] == expected
        assert read(text.replace(";1\n", f";0{mark}5\n")).frame["x"].iloc[-1] == expected


@pytest.mark.parametrize(
    "format",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d.%m.%y", "%m/%d/%y"),
        *("%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p"),
    ],
)
def test_dates(format):
    days = pd.Series(pd.to_datetime(["2024-02-01", "1999-12-31", None, "2024-03-04"]))
    days += pd.Timedelta(hours=15 * ("%M" in format))
    text = pd.DataFrame({"when": days.dt.strftime(format), "x": 1}).to_csv(index=False)
    assert read(text).frame["when"].tolist() == days.tolist()


def test_zones_become_utc():
    frame = read(lines("when,x", "2024-03-31 01:30+01:00,1", "2024-03-31 03:30+02:00,2")).frame
    assert frame["when"].dt.strftime("%H:%M").tolist() == ["00:30", "01:30"]


@pytest.mark.parametrize("days", [["01/02/2024", "03/04/2024"], ["01-02-24", "13-04-24"]])
def test_an_ambiguous_order_stays_text_until_it_is_given(days):
    text = lines("when,x", *(f"{day},1" for day in days))
    found = read(text)
    assert found.frame["when"].tolist() == days
    assert "--day-first" in found.notes[0]
    assert read(text, day_first=True).frame["when"][0] == pd.Timestamp("2024-02-01")


def test_a_given_order_is_never_swapped():
    text = lines("when,x", "01/02/2024,1", "13/04/2024,1")
    assert read(text, day_first=False).frame["when"].tolist() == ["01/02/2024", "13/04/2024"]


def test_line_breaks_and_quotes_inside_values():
    frame = pd.DataFrame({"note": ['a "b"\nc, d', "e", "it's"], "x": [1, 2, 3]})
    pd.testing.assert_frame_equal(read(frame.to_csv(index=False)).frame, frame)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines(HEADER, *ROWS[:3], "1,2,3", *ROWS[3:]), "Line 5 has 3 value.* 5 are expected"),
        (lines(HEADER, *ROWS[:3], "1,2,3,a,b,c", *ROWS[3:]), "Line 5 has 6 value"),
        (CSV + "41,12", "Line 32 has 2 value"),
        (lines("a,b,c", *ROWS), "Line 1 has 3 value"),
        (lines("x,y", "1,a", '2,"b', "3,c", "4,d"), "quote in the row at line 3"),
        (lines("x,y", "1,a", "3,c", '2,"b'), "quote in the row at line 4"),
        (lines("x,y", '1,"a', '2,"b"', "3,c"), "quote in the row at line 2"),
        (HEADER, "no rows"),
        ("\n \n", "empty"),
    ],
)
def test_a_damaged_file_is_refused_with_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_overrides_replace_the_guesses():
    text = lines("a:b:c", "x:y", '1:"д', "Total:2", "1:2:3").encode("cp1251")
    found = read(text, sep=":", skip_rows=1, skip_footer=1, quote="none", encoding="cp1251")
    assert found.frame.to_dict("list") == {"x": ["1", "Total"], "y": ['"д', "2"]}
    assert len(read(CSV + "Total,1,2,,\n", skip_footer=0).frame) == 31


@pytest.mark.parametrize("change", [-2, -1, 1, 2])
@pytest.mark.parametrize("changed", [[0], [1], [9], range(2, 31), range(9, 31)])
def test_the_line_at_fault_is_named(change, changed):
    rows = [list("abcde"), *([f"{at}.5", "1", "2", "3", "x"] for at in range(30))]
    for at in changed:
        rows[at] = (rows[at] * 2)[: 5 + change]
    with pytest.raises(InputError, match=f"Line {changed[0] + 3} has {5 + change} value.* 5 are"):
        read(lines("Loans", "", *map(",".join, rows)))


@pytest.mark.parametrize("sep", ",;")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
@pytest.mark.parametrize("plain_rows", [0, 30_000])
def test_quotes_escaped_by_a_backslash(sep, quoting, plain_rows):
    names = ["plain"] * plain_rows + [f'{at}" pipe' for at in range(37)]
    frame = pd.DataFrame({"item": [*names, 'bolt 2", zinc', 'rod 3"', "a\\b"], "price": 1.5})
    form = {"sep": sep, "quoting": quoting, "doublequote": False, "escapechar": "\\"}
    pd.testing.assert_frame_equal(read(frame.to_csv(index=False, **form)).frame, frame)


def test_a_backslash_that_escapes_nothing_is_text():
    frame = pd.DataFrame({"note": ["C:\\data\\", '{"a": "x\\"y"}', "D:\\"], "x": [1, 2, 3]})
    pd.testing.assert_frame_equal(read(frame.to_csv(index=False, quoting=2)).frame, frame)
    found = read(lines("note,x", '"C:\\data 5\\" disk",1', '"b",\\N')).frame
    assert found["note"].tolist() == ['C:\\data 5" disk', "b"]
    assert found["x"].isna().tolist() == [False, True]


@pytest.mark.parametrize("sep", ",;\t")
@pytest.mark.parametrize("length", [200, 20_000])
def test_a_long_quoted_value_near_the_top(sep, length):
    frame = CLEAN.copy()
    frame.loc[0, "city"] = "\n".join(['one "line"; of, many | words'] * length)
    pd.testing.assert_frame_equal(read(frame.to_csv(index=False, sep=sep)).frame, frame)


@pytest.mark.parametrize(
    ("text", "row"),
    [
        ("Loans, first quarter\n\nx y\tkind\n1.5\tNew York\n2.5\tBonn\n", [1.5, "New York"]),
        ("x,where\n1.5,a;b\n2.5,c;d\n", [1.5, "a;b"]),
        ("1,5;a\n2,5;b\n3,5;a\n", [1.5, "a"]),
        ("n x kind\n7 1,5 a\n8 2,5 b\n", [7, 1.5, "a"]),
        ("x,note\n1.5,the 'best' one\n2.5,it's\n", [1.5, "the 'best' one"]),
    ],
)
def test_a_separator_is_told_from_those_inside_values(text, row):
    assert read(text).frame.iloc[0].tolist() == row


@pytest.mark.parametrize("comments", [1, 4, 300])
@pytest.mark.parametrize("start", ["", "# ", "# Columns: "])
def test_comments_above_a_header_that_may_be_one(comments, start):
    found = read(lines(*["# Rate (Hz): 20, or less"] * comments, start + HEADER, *ROWS))
    pd.testing.assert_frame_equal(found.frame, CLEAN)
    assert f"Skipped {comments} line(s)" in found.notes[0]


@pytest.mark.parametrize("name", ["#", "#id", "# rooms", "# of rooms"])
def test_a_name_may_start_like_a_comment(name):
    assert list(read(lines(f"{name},kind", "1,a", "2,b")).frame) == [name, "kind"]


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([*CLEAN, "when", "who"]), min_size=2, unique=True),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", "."), ("|", ".")]),
    st.sampled_from(["", "Loans, first quarter\n\n", "# Rate (Hz): 20\n# a, b\n"]),
    st.integers(4, 30),
)
def test_any_columns_under_any_separator_and_title(names, marks, title, rows):
    frame = CLEAN.assign(when="31.01.2024 10:30", who="Doe, J")[:rows]
    frame = frame[list(dict.fromkeys([*names, "age"]))]
    found = read(title + frame.to_csv(index=False, sep=marks[0], decimal=marks[1])).frame
    assert (list(found), found["age"].tolist()) == (list(frame), frame["age"].tolist())


def test_a_phone_recording():
    found = read(lines('"Time (s)","X (m/s^2)"', "0.000000000E0,-1.5E-1", "1.0E-2,9.81E0")).frame
    assert found.to_dict("list") == {"Time (s)": [0, 0.01], "X (m/s^2)": [-0.15, 9.81]}


def column(values, name="x"):
    found = read(lines(f"{name},n", *(f"{value},1" for value in values)))
    return found.frame[name].tolist(), " ".join(found.notes)


def test_a_reading_at_a_limit_is_that_number():
    values, notes = column([*range(2408, 2420), 2420, ">2420", "> 2420", "<1", "≤0.5", ">=9"])
    assert values == [*range(2408, 2420), 2420, 2420, 2420, 1, 0.5, 9]
    assert "5 cell(s) with a limit sign" in notes


@pytest.mark.parametrize(
    "codes",
    [
        ["007", "7"],
        ["1.1", "1.10"],
        ["1.1", "1.2", "1.10", "1.11", "2"],
        ["<=50", ">50"],
        ["0", "1", "2", ">2"],
        ["123456789012345678901", "123456789012345678902"],
    ],
)
def test_codes_that_are_equal_as_numbers_stay_apart(codes):
    values, notes = column(codes * 60)
    assert values == codes * 60
    assert "Kept 'x' as written" in notes
    assert column([codes[-1]] * 500 + codes * 200)[0][500:] == codes * 200


def test_a_name_tells_codes_from_measurements():
    codes = ["250.01", "250.1", "250.10"] * 20
    assert column(codes, "icd_code")[0] == codes
    assert column(codes, "weight")[0] == [250.01, 250.1, 250.1] * 20


@pytest.mark.parametrize(
    "written",
    [
        ["1.1", "1.10", "1.25", "2.5", "3.75"] * 9,
        ["1.10", *(f"{at / 10}" for at in range(60))],
        ["07", *map(str, range(60))],
        ["0.5", "0.50", "1.5", "1.50"] * 9,
    ],
)
def test_extra_zeros_mean_nothing_in_a_measurement(written):
    values, notes = column(written)
    assert values == list(map(float, written))
    assert "as measurements" in notes


def test_whole_numbers_are_exact_and_padding_alone_makes_no_code():
    clock = [1_700_000_000_000_000_001, 1_700_000_000_000_000_002]
    assert column(clock) == (clock, "")
    assert column(["01", "02", "12"]) == ([1, 2, 12], "")
    assert column(["1", "1.0", " 1", "0"]) == ([1, 1, 1, 0], "")


@pytest.mark.parametrize("last", ["0x1F", "007"])
def test_a_late_code_among_whole_numbers_is_no_number(last):
    cells = ["7", "31"] * 30 + [last] * 30
    assert (
        read(lines("kind,class", *(f"{cell},a" for cell in cells))).frame["kind"].tolist() == cells
    )


def test_placeholders_among_dates():
    values, _ = column(["31/01/2024", "31/12/9999", "01/01/0001", "0000-00-00"])
    assert [str(value)[:10] for value in values] == [
        "2024-01-31",
        "9999-12-31",
        "0001-01-01",
        "NaT",
    ]
