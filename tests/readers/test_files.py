"""Files as people save them give the numbers that were put into them."""

import bz2
import codecs
import csv
import datetime
import gzip
import io
import lzma
import os
import re
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from regscale.encoding.conventions import Conventions
from regscale.encoding.inference import EncodingOptions
from regscale.readers import delimited, sampling
from regscale.readers import table as table_module
from regscale.readers import text as text_module
from regscale.readers.options import ReadOptions
from regscale.readers.table import open_table
from regscale.study.table.roles import Roles
from regscale.study.table.training import learn_recipe

TOWNS = ["Köln", 'St. "Ives", Cornwall', "a;b\tc", "two\nlines"]


def read(path, *, decimal=None, dayfirst=None, target="price", **options):
    """Return the encoded table with its target, the recipe and the audit."""
    with open_table(str(path), ReadOptions(verbatim=(), **options)) as table:
        conventions = Conventions(decimal, dayfirst, table.point_is_usual, pointed=table.pointed)
        recipe = learn_recipe(table, Roles(target), conventions, EncodingOptions(calendar=False))
        audit = recipe.new_audit()
        pieces = list(recipe.apply(table.batches(recipe.names), audit))
    rows = np.vstack([np.c_[p.X.to_dense(), p.y] for p in pieces])
    names = [name for column in recipe.columns for name in column.outputs()]
    return pd.DataFrame(rows, columns=[*names, "price"]), recipe, audit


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
        (numbered("3", "5", separator=" "), "separator=", {"separator": " "}, 3),
        (numbered("3", "5").encode("utf-16-le"), "encoding=", {"encoding": "utf-16-le"}, 3),
        (
            numbered("3", "5").replace("x,price", "7,9"),
            "header_line=1",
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
        (b"PAR1\x15\x04 and no more", "damaged"),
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
    monkeypatch.setattr(delimited, "_STRETCH_CHARACTERS", 900)
    monkeypatch.setattr(delimited, "_CHARACTERS_PER_COLUMN", 1)
    monkeypatch.setattr(sampling, "_WHOLE_ROWS", (400, 400))
    monkeypatch.setattr(table_module, "_WORTH_A_COPY", 0)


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
@pytest.mark.parametrize("line", [1502, 1550, 2000])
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
    frame, _, audit = read(save(long_table(n1800="oops,a,1", n1900="1.5,a,?", n1950="1.5,a,tbc")))
    assert len(frame) == audit.rows_used == 1999
    assert audit.dropped_rows.of("incomplete") == {"price": 2}
    assert "line 1800, column 'x': 'oops'" in audit.cells.messages()[0]
    assert "line 1950, column 'price'" in audit.dropped_rows.messages()[0]


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_sorted_file_is_encoded_from_all_its_length(tmp_path, suffix):
    level = np.repeat([0, 1, 2, 3], 1000)
    x = np.where(np.arange(4000) < 3500, level + 0.5, np.nan)
    table = pd.DataFrame(
        {"row": range(4000), "z": np.array(list("123D"))[level], "x": x, "price": level}
    )
    getattr(table, f"to_{suffix}")(tmp_path / "t", index=False)
    frame, recipe, _ = read(tmp_path / "t")
    assert list(frame) == ["z=1", "z=2", "z=3", "z=D", "x", "x (missing)", "price"]
    assert_array_equal(frame.iloc[:, :4], np.eye(4)[level])
    assert_array_equal(frame["x (missing)"], np.isnan(x))
    assert recipe.dropped == {"row": "identifier"}


def test_floats_are_read_to_the_last_bit(save):
    values = np.random.default_rng(0).lognormal(sigma=9, size=(200, 2))
    text = as_text([["x", "price"], *values.tolist()])
    assert_array_equal(read(save(text))[0], values)


@pytest.mark.usefixtures("small_chunks")
@given(seed=st.integers(0, 10**6), odd=st.sampled_from([0, 0.002, 0.1]), scratch=st.booleans())
def test_cells_and_lines_are_those_of_the_csv_module(tmp_path_factory, seed, odd, scratch):
    rng = np.random.default_rng(seed)
    strange = ['"a,b"', '"two\nlines"', '"say ""hi"""', '12" pipe', ' "a, b"', "", "é"]
    strange[1] = '"x"y' if seed % 3 == 0 else strange[1]  # together they look like stray quotes
    cells = np.where(rng.random((600, 3)) < odd, rng.choice(strange, (600, 3)), "cell")
    ends = np.where(rng.random(600) < odd, rng.choice([",\n", "\n\n", "\n,,,\n"], 600), "\n")
    text = "a,b,c,n\n" + "".join(f"{','.join(cells[n])},{n}{ends[n]}" for n in range(600))
    path = tmp_path_factory.mktemp("cells") / "t.csv"
    path.write_text(text, encoding="utf-8")
    reader, expected, line = csv.reader(io.StringIO(text), skipinitialspace=True), [], 1
    for row in reader:
        expected += [(line, *row[:4])] * any(row)
        line = reader.line_num + 1
    with open_table(str(path), ReadOptions(scratch_bytes=1e9 * scratch)) as table:
        found = [
            row
            for batch in table.batches(table.names)
            for row in zip(batch.numbers, *batch.table.to_pydict().values(), strict=True)
        ]
    assert found == expected[1:]


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.csv", lambda text: bz2.compress(text.encode(), 1)),
        ("t", lambda text: pa.compress(text.encode(), "zstd", asbytes=True)),
        ("t.csv.gz", str.encode),
        ("t.csv", lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be")),
        ("t.csv", lambda text: text.encode("utf-32")),
        ("t.csv", lambda text: b"\n" * 9 + text.encode("cp1252") + b"\x1a"),
    ],
    ids=range(6),
)
def test_the_content_decides_the_format(save, name, write):
    pd.testing.assert_frame_equal(read(save(write(as_text(ROWS)), name))[0], EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(save, monkeypatch, encoding):
    monkeypatch.setattr(text_module, "_EVIDENCE_BYTES", 8)
    for padding in range(8):
        text = "x,price\n" + " " * padding + "a,1\n" * 20 + "Ã€é,2\n" * 5
        assert list(read(save(text.encode(encoding)))[0]) == ["x=Ã€é", "price"]


def test_a_header_may_start_like_parquet(save):
    assert list(read(save(numbered("3", "5").replace("x", "PAR1")))[0]) == ["PAR1", "price"]


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_a_linked_folder_is_read_once(save, tmp_path):
    save(as_text(ROWS[:9]), "parts/1.csv")
    save(as_text([HEADER, *BODY[8:]]), "elsewhere/2.csv")
    (tmp_path / "parts/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "parts/more/back").symlink_to(tmp_path / "parts")
    pd.testing.assert_frame_equal(read(tmp_path / "parts")[0], EXPECTED)


def test_parquet_keeps_its_types(tmp_path):
    n = np.arange(30)
    columns = {
        "exact": pa.array([Decimal(f"1.{k:03}") for k in n], pa.decimal128(9, 3)),
        "text": [f"{k},5" for k in n],
        "code": pa.array((n % 3).astype(str)).dictionary_encode(),
        "__null_dask_index__": n**2,
        "price": n % 7,
    }
    pyarrow.parquet.write_table(pa.table(columns), tmp_path / "t", row_group_size=2)
    frame = read(tmp_path / "t")[0]
    assert list(frame) == ["exact", "text", "code=0", "code=1", "code=2", "price"]
    assert_array_equal(frame, np.c_[(1000 + n) / 1000, n + 0.5, np.eye(3)[n % 3], n % 7])


@pytest.mark.parametrize(
    ("labels", "n_rows"),
    [
        (["Total", "Average"], 40),
        (["Mean", "Min", "Max", "Std Dev", "Count"], 40),
        (["Max"], 41),
        (["Median", "Good"], 42),
    ],
)
def test_summary_rows_are_left_out(save, labels, n_rows):
    text = numbered("Good", "Poor") + "".join(f"{label},7\n" for label in labels)
    assert len(read(save(text))[0]) == n_rows


def test_a_level_named_like_a_summary_is_kept(save):
    text = "x,price\nAverage,1\n" + numbered("Good", "Poor")[8:] + "Average,7\n"
    assert len(read(save(text))[0]) == 42


@pytest.mark.usefixtures("small_chunks")
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_nothing_is_dropped_on_the_evidence_of_a_sample(tmp_path, suffix):
    n = np.arange(8000)
    rare = n == 7777
    table = pd.DataFrame(
        {
            "flag": 1 * rare,
            "note": np.where(rare, "late", None),
            "town": np.where(rare, "Ely", np.where(n % 2, "Hull", "York")),
            "same": 1,
            "price": n % 7,
        }
    )
    getattr(table, f"to_{suffix}")(tmp_path / "t", index=False)
    frame, recipe, _ = read(tmp_path / "t")
    assert recipe.dropped == {"same": "constant"}
    for name in "flag", "town=Ely":
        assert_array_equal(frame[name], rare)
    assert_array_equal(frame["note (missing)"], ~rare)


@pytest.mark.usefixtures("small_chunks")
def test_a_few_targets_in_a_long_table_are_all_used(save):
    rows = (f"{n % 89},{n % 7 if n % 200 == 0 else ''}\n" for n in range(6000))
    assert len(read(save("x,price\n" + "".join(rows)))[0]) == 30


def test_a_long_cell_is_read_and_no_limit_of_the_process_is_raised(save):
    text = numbered("a", "b") + '"' + "long\n" * 300_000 + '",5\n' + numbered("a", "b")[8:]
    assert len(read(save(text))[0]) == 81
    assert csv.field_size_limit() == 131_072
