import struct
import zipfile
from datetime import datetime

import openpyxl
import pandas as pd
import pytest
import xlwt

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


@pytest.mark.parametrize("cell", ["A1048576", "H1048576"])
def test_a_stray_cell_in_the_last_row_is_no_part_of_the_table(tmp_path, cell):
    path = save(tmp_path, data=[NAMES, *ROWS])
    book = openpyxl.load_workbook(path)
    book.active[cell] = "x"
    book.save(path)
    found = read_frame(path)
    pd.testing.assert_frame_equal(found.frame, CLEAN, check_dtype=False)
    assert "row 1,048,576" in found.notes[0]


def test_merges_and_row_numbers_hold_where_the_sheet_has_margins(tmp_path):
    path = save(tmp_path, data=[[], [], *([None, None, *row] for row in (NAMES, *ROWS))])
    book = openpyxl.load_workbook(path)
    book.active.merge_cells("G4:G7")
    book.save(path)
    assert "".join(read_frame(path, skip_rows=2).frame["class"][:6]) == "bbbbba"


def test_the_old_binary_format(tmp_path):
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    day = xlwt.easyxf(num_format_str="yyyy-mm-dd")
    for at, row in enumerate([NAMES, *ROWS]):
        for column, value in enumerate(row):
            sheet.write(at, column, value, *[day] * (column == 0))
    book.save(tmp_path / "t.xls")
    pd.testing.assert_frame_equal(read_frame(tmp_path / "t.xls").frame, CLEAN, check_dtype=False)


def test_the_new_binary_format(tmp_path):
    """No Python library writes it, so these are the bare records of [MS-XLSB]."""

    def record(kind, data=b""):
        number = [kind] if kind < 128 else [kind & 127 | 128, kind >> 7]
        return bytes([*number, len(data)]) + data

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    def cell(column, value):
        start = struct.pack("<II", column, 0)
        is_text = isinstance(value, str)
        return (
            record(6, start + wide(value))
            if is_text
            else record(5, start + struct.pack("<d", value))
        )

    rows = b"".join(
        record(0, struct.pack("<I", at) + bytes(13))
        + b"".join(map(cell, range(2), row, strict=True))
        for at, row in enumerate([["x", "class"], [1.5, "a"], [2.5, "b"]])
    )
    extent = record(148, struct.pack("<4I", 0, 2, 0, 1))
    sheets = record(156, struct.pack("<II", 0, 1) + wide("r1") + wide("data"))
    link = '<Relationships><Relationship Id="r1" Type="{}" Target="{}"/></Relationships>'
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    parts = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": link.format(f"{kinds}/officeDocument", "xl/workbook.bin"),
        "xl/_rels/workbook.bin.rels": link.format(f"{kinds}/worksheet", "worksheets/sheet1.bin"),
        "xl/workbook.bin": record(131) + record(143) + sheets + record(144) + record(132),
        "xl/worksheets/sheet1.bin": record(129)
        + extent
        + record(145)
        + rows
        + record(146)
        + record(130),
    }
    with zipfile.ZipFile(tmp_path / "t.xlsb", "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    found = read_frame(tmp_path / "t.xlsb").frame
    assert found.to_dict("list") == {"x": [1.5, 2.5], "class": ["a", "b"]}
