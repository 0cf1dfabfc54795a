import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from regscale import RegscaleWarning, TableEncoder
from regscale.encoding.numbers import plain_values
from regscale.readers.batch import Batch
from regscale.readers.cells import Cells

POINTS = [f"{value}.5" for value in range(30)]


@pytest.mark.parametrize(
    ("cells", "last", "message"),
    [
        ([*POINTS, "2,25"], 2.25, "'2,25' fits only a decimal comma.*decimal='.'"),
        (["1,5", "2.25"], 2.25, "fits only a decimal"),
        (["45%", "50%", "0.45"], 0.45, "'0.45' lacks the unit of its column, '%'"),
        ([*POINTS, "$3", "$4", "€5"], 5, r"'€5' is not in \$"),
    ],
)
def test_a_cell_that_disagrees_with_its_column_is_named(cells, last, message):
    with pytest.warns(RegscaleWarning, match=message):
        assert TableEncoder().fit_transform(pd.DataFrame({"x": cells}))[-1, 0] == last


def test_typed_fractions_are_doubted_where_training_had_percentages():
    encoder = TableEncoder().fit(pd.DataFrame({"x": ["45%", "50%"]}))
    with pytest.warns(RegscaleWarning, match="'0.45' lacks the unit"):
        encoder.transform(pd.DataFrame({"x": [0.45]}))


def test_the_decimal_mark_of_training_is_remembered():
    encoder = TableEncoder().fit(pd.DataFrame({"x": ["1.234,5", "7"]}))
    assert encoder.transform(pd.DataFrame({"x": ["2.500", "2,500"]})).tolist() == [[2500], [2.5]]


@pytest.mark.parametrize("mark", ".,")
@pytest.mark.parametrize("gap", ["", "NA", "?"])
def test_a_slice_of_a_text_column_keeps_its_numbers(mark, gap):
    texts = pa.array(["9876543210"] * 40 + [f"1{mark}5", gap, f"22{mark}25", "7"]).slice(40)
    cells = Cells(Batch.of([texts], ["x"], "row", np.arange(4)), "x")
    assert_array_equal(plain_values(cells, mark), [1.5, np.nan, 22.25, 7])
