"""Find the few columns that may violate their KKT conditions in a run of solutions."""

cimport cython
from cython cimport floating
from libc.float cimport FLT_EPSILON
from libc.math cimport fabs, sqrt, sqrtf
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

cimport simd

import numpy as np

include "screening/quantised.pxi"
include "screening/sparse_cosines.pxi"
include "screening/entry_levels.pxi"
