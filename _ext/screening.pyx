"""Choose the columns of a working set, and find the outsiders that a run of solutions needed."""

cimport cython
from cython cimport floating
from libc.float cimport FLT_EPSILON
from libc.math cimport INFINITY, log, sqrt, sqrtf
from libc.stdint cimport int32_t, uint32_t
from libc.string cimport memcpy, memset

cimport blas
cimport simd
from reductions cimport count_above

import numpy as np

from regscale.runtime import pages

include "screening/quantised.pxi"
include "screening/sparse_cosines.pxi"
include "screening/entry_levels.pxi"
include "screening/screen.pxi"
include "screening/membership.pxi"
