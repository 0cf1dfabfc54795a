"""Files as people save them give the numbers that were put into them."""

import bz2
import csv
import datetime
import gzip
import io
import lzma
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from regscale.tables import table as table_module
from regscale.tables.delimited import TextOptions
from regscale.tables.inference import Conventions
from regscale.tables.table import open_table
from regscale.tables.training import Roles, plan_training

TOWNS = ["Köln", 'St. "Ives", Cornwall', "a;b\tc", "two\nlines"]


def read(path, *, decimal=None, dayfirst=None, target="price", **options):
    """Return the encoded table with its target, the plan and the audit."""
    with open_table(str(path), TextOptions(**options)) as table:
        conventions = Conventions(decimal, dayfirst, table.point_is_usual)
        plan = plan_training(table, Roles(target), conventions)
        audit = plan.new_audit()
        rows = np.vstack([np.c_[c.X, c.y] for c in plan.read(table.parts(), audit)])
    names = [name for column in plan.columns for name in column.outputs()]
    return pd.DataFrame(rows, columns=[*names, "price"]), plan, audit


def houses(seed=0, n=24):
    """Return rows of Python values, and their encoding worked out directly."""
    rng = np.random.default_rng(seed)
    area, rooms = rng.integers(-9999, 99999, n) / 100, rng.integers(1, 5000, n)
    price, town = rng.integers(10**9, size=n) / 100, rng.permutation(n) % len(TOWNS)
    days = np.append(rng.integers(20000, size=n - 1), 30)
    dates = [datetime.date(1970, 1, 1) + datetime.timedelta(int(day)) for day in days]
    rows = [
        list(row)
        for row in zip(
            area.tolist(),
            rooms.tolist(),
            dates,
            [TOWNS[t] for t in town],
            price.tolist(),
            strict=True,
        )
    ]
    expected = {"area": area, "rooms": rooms, "sold": days}
    for name in sorted(TOWNS):
        expected["town=" + " ".join(name.split())] = town == TOWNS.index(name)
    return [["area", "rooms", "sold", "town", "price"], *rows], pd.DataFrame(
        {**expected, "price": price}, dtype=float
    )


def as_text(rows, separator=",", marks=("", "."), dates="%Y-%m-%d", newline="\n", quoting=0):
    def cell(value):
        if isinstance(value, datetime.date):
            return value.strftime(dates)
        if isinstance(value, str):
            return value
        return f"{value:,}".translate({ord(","): marks[0], ord("."): marks[1]})

    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting)
    writer.writerows([map(cell, row) for row in rows])
    return text.getvalue().replace("\n", newline)


@pytest.fixture
def save(tmp_path):
    def write(content, name="t.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@given(
    seed=st.integers(0, 10**6),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from(
        [("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ","), ("'", ".")]
    ),
    dates=st.sampled_from(
        ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d %b %Y", "%b %d, %Y"]
    ),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    title=st.sampled_from(
        [
            [],
            [["Sales, by town"]],
            [["Sales", "", "", "", ""], [""] * 5],
            [["From:", "a"], ["To:", "b"], []],
        ]
    ),
    trailing=st.booleans(),
    gap=st.sampled_from([None, [], [""] * 5]),
    compress=st.sampled_from([bytes, gzip.compress, bz2.compress, lzma.compress]),
)
def test_random_tables_come_back_in_any_form(
    tmp_path_factory,
    seed,
    separator,
    marks,
    dates,
    newline,
    quoting,
    encoding,
    title,
    trailing,
    gap,
    compress,
):
    (header, *rows), expected = houses(seed)
    rows = [row + [""] * trailing for row in rows]
    if gap is not None:
        rows.insert(seed % len(rows), gap)
    text = as_text([*title, header, *rows], separator, marks, dates, newline, quoting)
    path = tmp_path_factory.mktemp("form") / "t.csv"
    path.write_bytes(compress(text.encode(encoding)))
    pd.testing.assert_frame_equal(read(path)[0], expected, check_exact=True)


ROWS, EXPECTED = houses()
HEADER, *BODY = ROWS


@pytest.mark.parametrize(
    "text",
    [
        "# made by, a, b, c, and d\n" + as_text(ROWS),
        "sep=;\n" + as_text(ROWS, ";"),
        '12" pipes\n' + as_text(ROWS),
        "```csv\n" + as_text(ROWS) + "```\n",
        as_text([["Details", "", "Sale", "", "Result"], *ROWS]),
        as_text([HEADER, ["m2", "", "", "", "$"], *BODY]),
        as_text([HEADER, ["m2", "count", "date", "name", "USD"], *BODY]),
        as_text([*ROWS, ["Total", 99, "", "", 12345.5], ["Source: the registry"]]),
        as_text([[row[0], "", *row[1:], "", ""] for row in ROWS]),
        as_text([[place or "", *row] for place, row in enumerate(ROWS)]),
        as_text(ROWS).rstrip("\n"),
        as_text(ROWS).replace("price", " Price "),
        as_text(ROWS).replace("Köln", "Ko\u0308ln\0 ", 2),
        as_text([HEADER, *([*row[:4], f"${row[4]:,}"] for row in BODY)]),
    ],
    ids=range(14),
)
def test_what_surrounds_a_table_is_ignored(save, text):
    pd.testing.assert_frame_equal(read(save(text))[0], EXPECTED, check_exact=True)


def test_parquet_and_a_mixed_folder(save, tmp_path):
    frame = pd.DataFrame(BODY, columns=HEADER, index=np.arange(24)[::-1] ** 2)
    frame.astype({"town": "category"}).to_parquet(tmp_path / "all.parquet", row_group_size=5)
    pd.testing.assert_frame_equal(read(tmp_path / "all.parquet")[0], EXPECTED)
    save(as_text(ROWS[:9]), "parts/1.csv")
    backwards = [row[::-1] for row in [[name.upper() for name in HEADER], *BODY[8:16]]]
    save(gzip.compress(as_text(backwards, ";").encode()), "parts/2.CSV.gz")
    frame[16:].to_parquet(tmp_path / "parts/3.parquet")
    for other in "_SUCCESS", ".1.csv", "notes.txt", "1.csv.bak":
        save("not a table", f"parts/{other}")
    save(as_text([HEADER]), "parts/4.csv")
    pd.testing.assert_frame_equal(read(tmp_path / "parts")[0], EXPECTED)


def test_a_file_of_a_folder_that_lacks_a_column_is_named(save):
    save(as_text(ROWS), "parts/1.csv")
    last = save(as_text([row[1:] for row in ROWS]), "parts/2.csv")
    with pytest.raises(ValueError, match=r"2\.csv has no column 'area'"):
        read(last.parent)


def numbered(*cells, separator=","):
    return "".join(
        f"{a}{separator}{b}\n"
        for a, b in [("x", "price"), *zip(cells * 20, range(2, 99), strict=False)]
    )


@pytest.mark.parametrize(
    ("text", "message", "flag", "first"),
    [
        (numbered('"1,234"', "5"), "line 2, column 'x': '1,234'", {"decimal": "."}, 1234),
        (numbered("1.234", "5", separator=";"), "in the thousands", {"decimal": "."}, 1.234),
        (numbered("01/02/1970", "03/02/1970"), "day or the month", {"dayfirst": True}, 31),
        (numbered("3", "5", separator=" "), "--separator", {"separator": " "}, 3),
        (numbered("3", "5").encode("utf-16-le"), "--encoding", {"encoding": "utf-16-le"}, 3),
        (
            numbered("3", "5").replace("x,price", "7,9"),
            "--header-line 1",
            {"header_line": 1, "target": "9"},
            3,
        ),
    ],
    ids=range(6),
)
def test_an_ambiguous_file_is_refused_until_a_flag_settles_it(save, text, message, flag, first):
    with pytest.raises(ValueError, match=message):
        read(save(text))
    assert read(save(text), **flag)[0].iloc[0, 0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (",,\n\n", "no table"),
        (b"PK\x03\x04....", "save the table as CSV"),
        (b"PAR1 and no more", "damaged"),
        (gzip.compress(as_text(ROWS).encode())[:-30], "cut short"),
        ("x,price\n" + "a,1,2\n" * 30, "line 1 has 2 names but line 2 has 3 cells"),
        ("price,x,price\n" + "1,2,3\n" * 30, r"repeated, and was read as 'price \(1\)'"),
    ],
    ids=range(7),
)
def test_an_unreadable_file_gets_its_cause(save, content, message):
    with pytest.raises(ValueError, match=message):
        read(save(content))


@pytest.fixture
def small_chunks(monkeypatch):
    monkeypatch.setattr(table_module, "_CHUNK_CELLS", 300)
    monkeypatch.setattr(table_module, "_SAMPLE_ROWS", (400, 400))


def long_table(**lines):
    rows = [
        "x,z,price",
        '1.5,"a\nb",2',
        "",
        *(f"{i % 89}.5,{'ab'[i % 2]},{i % 97}" for i in range(2000)),
    ]
    for number, text in lines.items():
        rows[int(number[1:]) - 2] = text
    return "\n".join(rows)


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("line", [1502, 1503, 1504])  # the last, first and second of a chunk
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,5,a,2", "has 4 cell"),
        ("1.5,2", "has 2 cell"),
        ('1.5,"a,2', "a quoted cell starts here"),
    ],
)
def test_a_late_fault_names_its_file_and_line(save, line, text, message):
    path = save(long_table(**{f"n{line}": text}))
    with pytest.raises(ValueError, match=f"{re.escape(str(path))}, line {line}:? {message}"):
        read(path)


def test_two_stray_quotes_do_not_swallow_the_rows_between(save):
    with pytest.raises(ValueError, match="line 900: a quoted cell"):
        read(save(long_table(n900='1.5,"a,2', n950='1.5,"b,2')))


@pytest.mark.usefixtures("small_chunks")
def test_late_strays_are_counted_and_located(save):
    frame, plan, audit = read(
        save(long_table(n1800="oops,a,1", n1900="1.5,a,?", n1950="1.5,a,tbc"))
    )
    assert len(frame) == audit.rows_used == 1999
    assert audit.dropped_rows.of("incomplete") == {"price": 2}
    assert "line 1800, column 'x': 'oops'" in audit.cells.unreadable(plan.columns, "")[0]
    assert "line 1950, column 'price'" in audit.dropped_rows.unreadable([plan.target], "")[0]


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_sorted_file_is_encoded_from_all_its_length(tmp_path, suffix):
    level = np.repeat([0, 1, 2, 3], 1000)
    x = np.where(np.arange(4000) < 3500, level + 0.5, np.nan)
    table = pd.DataFrame(
        {"row": range(4000), "z": np.array(list("123D"))[level], "x": x, "price": level}
    )
    getattr(table, f"to_{suffix}")(tmp_path / "t", index=False)
    frame, plan, _ = read(tmp_path / "t")
    assert list(frame) == ["z=1", "z=2", "z=3", "z=D", "x", "x (missing)", "price"]
    assert_array_equal(frame.iloc[:, :4], np.eye(4)[level])
    assert_array_equal(frame["x (missing)"], np.isnan(x))
    assert plan.dropped == {"row": "identifier"}


def test_floats_are_read_to_the_last_bit(save):
    values = np.random.default_rng(0).lognormal(sigma=9, size=(200, 2))
    text = as_text([["x", "price"], *values.tolist()])
    assert_array_equal(read(save(text))[0], values)
