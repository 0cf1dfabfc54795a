import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

from regscale.readers.conversion import from_numpy, from_texts, to_numpy

PARTS = [slice(None), slice(3, 14), slice(9, None), slice(5, 5)]


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("kind", [np.float64, np.int32, np.int64, bool])
@pytest.mark.parametrize("share_missing", [0, 0.3, 1])
def test_slices_convert_as_arrow_converts_them(part, kind, share_missing):
    rng = np.random.default_rng(0)
    values, gaps = rng.integers(-2, 3, 20).astype(kind), rng.random(20) < share_missing
    found = to_numpy(pa.array(values, mask=gaps)[part], 1)
    assert found.dtype == kind
    assert_array_equal(found, np.where(gaps, 1, values)[part])
    assert from_numpy(values[::-1][part]).equals(pa.array(values[::-1][part]))


@pytest.mark.parametrize("texts", [[], [""], ["Zoë", "", "東京\0", "a"]])
def test_texts_convert_as_arrow_converts_them(texts):
    assert from_texts(iter(texts)).equals(pa.array(texts, pa.string()))


def test_fitting_a_text_file_does_not_wait_for_pandas(tmp_path):
    rows = (
        f"{i % 7},t{i % 3},2020-03-{13 + i % 9} 10:0{i % 5},{'' if i % 4 else i},{i}.5"
        for i in range(60)
    )
    (tmp_path / "t.csv").write_text("\n".join(["n,town,when,gaps,y", *rows]))
    code = (
        "import sys; from regscale.cli import main; "
        "print(main('fit t.csv --target y --out m.json'.split()), 'pandas' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.split()[-2:] == ["0", "False"]
