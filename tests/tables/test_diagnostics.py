import numpy as np
import pandas as pd
import pytest

from regscale.tables import diagnostics
from regscale.tables.encoding.columns import Column
from regscale.tables.encoding.matrix import EncodedRows
from regscale.tables.readers.cells import cells_of
from regscale.tables.readers.frames import read_frame

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(3, 500))


def cells(frame):
    return cells_of(read_frame(frame, range(frame.shape[1]), list(frame)))


def duplicate_share(X, y):
    duplicates = diagnostics.Duplicates(len(y))
    for rows in np.array_split(np.arange(len(y)), 3):
        encoded = EncodedRows(X[rows].shape, dict(enumerate(X[rows].T)))
        duplicates.add(encoded.hashes(), y[rows])
    return duplicates.share()


def test_copies_are_counted_across_chunks():
    rows = np.r_[0:400, 0:100]
    assert duplicate_share(NOISE[:2].T[rows], NOISE[2][rows]) == 0.2
    assert duplicate_share(NOISE[:2].T, NOISE[2]) == 0


def test_a_sample_of_hashes_keeps_copies_together(monkeypatch):
    monkeypatch.setattr(diagnostics, "_FINGERPRINTS", 500)
    X = np.tile(np.random.default_rng(1).normal(size=(5000, 3)), (2, 1))
    assert duplicate_share(X[:, :2], X[:, 2]) == 0.5


def test_columns_of_few_values_repeat_by_chance():
    assert duplicate_share(np.sign(NOISE[:2].T), np.round(NOISE[2] + NOISE[0])) == 0


@pytest.mark.parametrize(
    ("name", "values", "found"),
    [
        ("sold", pd.date_range("2020", periods=500), True),
        (
            "sold",
            pd.date_range("2020", periods=500)[np.argsort(np.arange(500) + 9 * NOISE[0])],
            True,
        ),
        ("Year_Sold", np.repeat([2010, 2009], 250), True),
        ("sold", pd.date_range("2020", periods=500)[np.argsort(NOISE[0])], False),
        ("weight", np.sort(NOISE[0]), False),
    ],
)
def test_time_order(name, values, found):
    column = Column(name, "date" if name == "sold" else "number")
    assert diagnostics.time_order([column], cells(pd.DataFrame({name: values}))) == (
        name if found else None
    )


def test_leaks_are_found_through_curves_and_levels():
    y = np.round(2 * NOISE[0])
    frame = pd.DataFrame(
        {"curved": np.exp(y), "useful": y + NOISE[1], "band": y.astype(int).astype(str)}
    )
    band = Column("band", "category", levels=tuple(frame["band"].unique()))
    columns = [Column("curved", "number"), Column("useful", "number"), band]
    assert diagnostics.leaks(columns, cells(frame), y) == pytest.approx({"curved": 1, "band": 1})


def test_levels_of_one_row_are_no_leak():
    frame = pd.DataFrame({"name": np.minimum(np.arange(500), 494).astype(str)})
    assert not diagnostics.leaks([Column("name", "category")], cells(frame), NOISE[0])
