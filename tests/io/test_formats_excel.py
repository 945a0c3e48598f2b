import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest

from metasight.errors import InputError, LimitError
from metasight.io.read import read_frame

NAMES = ["when", "ratio", "typed", "count", "class"]
ROWS = [[datetime(2024, 2, n), 1.234, f"{n},5", n, "ab"[n % 2]] for n in range(1, 13)]
CLEAN = pd.DataFrame(ROWS, columns=NAMES).assign(typed=lambda frame: frame["count"] + 0.5)


def save(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


@pytest.mark.parametrize(
    "rows",
    [
        [NAMES, *ROWS],
        [["Survey"], [], NAMES, *ROWS[:4], [], *ROWS[4:], ["Total", 14.8, None, 78]],
        [[], *([None, *row] for row in (NAMES, *ROWS))],
    ],
)
def test_a_sheet_reads_as_the_clean_table(tmp_path, rows):
    found = read_frame(save(tmp_path, data=rows)).frame
    pd.testing.assert_frame_equal(found, CLEAN, check_exact=True, check_dtype=False)


def test_a_cover_sheet_is_passed_over_and_any_sheet_can_be_named(tmp_path):
    path = save(tmp_path, About=[["Our survey"]], Data=[NAMES, *ROWS], Old=[NAMES, *ROWS[:3]])
    found = read_frame(path)
    assert len(found.frame) == 12
    assert "'Data', not 'About', 'Old'" in found.notes[0]
    assert len(read_frame(path, sheet="old").frame) == len(read_frame(path, sheet=3).frame) == 3
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read_frame(path, sheet="Dat")


def test_a_value_merged_over_rows_belongs_to_each(tmp_path):
    path = save(tmp_path, data=[NAMES, *ROWS])
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("E2:E5")
    book.save(path)
    assert "".join(read_frame(path).frame["class"][:6]) == "bbbbba"


def test_opendocument(tmp_path):
    cell = '<table:table-cell office:value-type="string" office:string-value="{}"/>'
    rows = "".join(
        f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>"
        for row in (["x", "class"], [1.5, "a"], [2.5, "b"])
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{rows}</table:table>')
    found = read_frame(tmp_path / "t.ods").frame
    assert found.to_dict("list") == {"x": [1.5, 2.5], "class": ["a", "b"]}


def test_a_far_off_value_is_refused_but_far_off_formatting_is_not(tmp_path):
    path = save(tmp_path, data=[NAMES, *ROWS])
    book = openpyxl.load_workbook(path)
    book.active["ZZ200000"].number_format = "0.0"
    book.save(path)
    assert len(read_frame(path).frame) == 12
    book.active["ZZ200000"] = 1
    book.save(path)
    with pytest.raises(LimitError, match="row 200,000 and column 702"):
        read_frame(path)
