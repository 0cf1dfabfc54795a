import numpy as np
import pandas as pd
import pytest

from regscale.encoding.columns import Column
from regscale.readers.cells import cells_of
from regscale.readers.frames import read_frame
from regscale.study.table import diagnostics

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(3, 500))


def cells(frame):
    return cells_of(read_frame(frame, range(frame.shape[1]), list(frame)))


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
