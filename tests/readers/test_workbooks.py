import datetime
import io
import zipfile

import openpyxl
import pytest

from regscale.encoding.conventions import Conventions
from regscale.encoding.inference import EncodingOptions
from regscale.readers.options import ReadOptions
from regscale.readers.table import open_table
from regscale.study.table.roles import Roles
from regscale.study.table.training import learn_recipe

NO_CALENDAR = EncodingOptions(calendar=False)
HEADER = ["size", "sold", "town", "price"]
ROWS = [
    [1 + n / 1000, datetime.date(1970, 1, 1 + n), "ab"[n // 13], n * n % 17] for n in range(1, 24)
]
EXPECTED = [[1 + n / 1000, n, n // 13, n * n % 17] for n in range(1, 24)]


@pytest.fixture
def read(tmp_path):
    def run(sheets, edit=lambda book: None, decimal=None, **options):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        edit(book)
        book.save(tmp_path / "book")
        with open_table(str(tmp_path / "book"), ReadOptions(wanted="price", **options)) as table:
            recipe = learn_recipe(table, Roles("price"), Conventions(decimal), NO_CALENDAR)
            audit = recipe.new_audit()
            (rows,) = recipe.apply(table.batches(recipe.names), audit)
        found = [[*x, y] for x, y in zip(rows.X.to_dense().tolist(), rows.y, strict=True)]
        return found, [*table.parts[0].notes, *recipe.doubts, *audit.cells.messages()]

    return run


def test_titles_margins_and_totals_are_left_out(read):
    below = [["Total", None, None, 170], [], ["Source: the registry"]]
    rows = [["Sales, 1970"], [], HEADER, *ROWS[:5], [], *ROWS[5:], *below]
    found, notes = read({"Sales": [[], *([None, *row] for row in rows)]})
    assert found == EXPECTED
    assert notes[0] == "the header is in row 4"
    assert "row 29 was skipped as a row of totals" in notes


def test_typed_numbers_are_not_read_by_the_mark_of_the_text_beside_them(read):
    rows = [list(row) for row in ROWS]
    rows[3][0], rows[4][1] = "1,004", "6 Jan 1970"
    assert read({"Sales": [HEADER, *rows]}, decimal=",") == (EXPECTED, [])


def test_a_stray_cell_is_named_by_its_row(read):
    rows = [HEADER, *ROWS, ["tbc", *ROWS[0][1:]]]
    assert "row 25, column 'size': 'tbc' is not a number" in read({"Sales": rows})[1][0]


def test_a_cell_merged_downwards_fills_its_rows(read):
    def merge(book):
        book["Sales"].merge_cells("C2:C12")

    assert read({"Sales": [HEADER, *ROWS]}, merge)[0] == EXPECTED


def test_the_sheet_with_the_target_is_read_and_a_rival_is_named(read):
    sheets = {"Notes": [["About"], ["price", "in pounds"], ["size", "in acres"]], "Empty": []}
    sheets["Sales"] = [HEADER, *ROWS]
    assert read(sheets) == (EXPECTED, ["sheet 'Sales'"])
    sheets["Later"] = [HEADER, *ROWS[::-1]]
    assert "only sheet 'Sales' was read, and not 'Later'" in read(sheets)[1][1]
    for sheet in "later", "4":
        assert read(sheets, sheet=sheet) == (EXPECTED[::-1], ["sheet 'Later'"])
    with pytest.raises(ValueError, match="no sheet 'Sale'; its sheets are Notes, Empty, Sales"):
        read(sheets, sheet="Sale")


def test_error_cells_are_gaps_and_are_reported(read):
    def spoil(book):
        book["Sales"]["D3"], book["Sales"]["D9"], book["Other"]["A1"] = "#DIV/0!", "#N/A", "#REF!"

    rows, remarks = read({"Other": [["x"]], "Sales": [HEADER, *ROWS]}, spoil)
    assert len(rows) == len(ROWS) - 2
    assert "'Sales', cell D3: '#DIV/0!' is an error (one of 2 such cells)" in remarks[1]


def test_an_archive_is_refused(tmp_path):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("t.csv", "x,y\n1,2\n")
    (tmp_path / "t.zip").write_bytes(content.getvalue())
    with pytest.raises(ValueError, match="is an archive"):
        open_table(str(tmp_path / "t.zip"), ReadOptions()).__enter__()
