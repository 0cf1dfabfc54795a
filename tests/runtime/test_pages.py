import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from regscale.runtime import pages


@pytest.mark.parametrize("shape", [(0, 3), (5, 7), (257, 1021), (1024, 1024)])
@pytest.mark.parametrize("dtype", [np.int32, np.float64])
def test_arrays_are_ordinary_and_large_ones_start_on_a_huge_page(shape, dtype):
    array, values = pages.empty(shape, dtype), np.arange(np.prod(shape)).reshape(shape)
    array[:] = values
    assert (array.dtype, array.flags.c_contiguous) == (dtype, True)
    assert_array_equal(pickle.loads(pickle.dumps(array)), values)
    assert array.size < 100 or array.ctypes.data % 2**21 == 0
