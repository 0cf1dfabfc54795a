"""Vectorised loops: see simd.h. Declare one as ``cdef simd.loop name(...) noexcept nogil``."""

cdef extern from "simd.h" nogil:
    ctypedef void loop "SIMD_CLONES void"
    double exp "simd_exp" (double)
    double log "simd_log" (double)
