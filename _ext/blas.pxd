"""The one shim over SciPy's BLAS and LAPACK. Matrices are column-major."""

from libc.limits cimport INT_MAX
from scipy.linalg cimport cython_blas, cython_lapack

cdef enum:
    SHORT = 24  # below this size a plain loop is done before BLAS has checked its arguments


cdef inline Py_ssize_t checked(Py_ssize_t size) except -1:
    """Refuse a size that these routines would cut to an int. They cannot raise themselves."""
    if size > INT_MAX:
        raise ValueError(f"X has {size:,} rows or columns, and BLAS takes at most {INT_MAX:,}")
    return size


cdef inline double dot(Py_ssize_t size, const double* x, const double* y) noexcept nogil:
    cdef int n = <int>size, one = 1
    cdef Py_ssize_t i
    cdef double total = 0
    if size >= SHORT:
        return cython_blas.ddot(&n, <double*>x, &one, <double*>y, &one)
    for i in range(size):
        total += x[i] * y[i]
    return total


cdef inline void axpy(Py_ssize_t size, double a, const double* x, double* y) noexcept nogil:
    """y += a x"""
    cdef int n = <int>size, one = 1
    cdef Py_ssize_t i
    if size >= SHORT:
        cython_blas.daxpy(&n, &a, <double*>x, &one, y, &one)
        return
    for i in range(size):
        y[i] += a * x[i]


cdef inline void add_gram(
    bint transposed, Py_ssize_t size, Py_ssize_t depth, const double* a, Py_ssize_t a_stride,
    double* c,
) noexcept nogil:
    """Add A A' (or A' A if transposed) to the lower triangle of the size x size matrix C."""
    cdef int n = <int>size, k = <int>depth, lda = <int>a_stride
    cdef double one = 1
    cdef char* trans = b"T" if transposed else b"N"
    cython_blas.dsyrk(b"L", trans, &n, &k, &one, <double*>a, &lda, &one, c, &n)


cdef inline void add_single_gram(
    bint transposed, Py_ssize_t size, Py_ssize_t depth, const float* a, Py_ssize_t a_stride,
    float* c,
) noexcept nogil:
    """As `add_gram`, in float32."""
    cdef int n = <int>size, k = <int>depth, lda = <int>a_stride
    cdef float one = 1
    cdef char* trans = b"T" if transposed else b"N"
    cython_blas.ssyrk(b"L", trans, &n, &k, &one, <float*>a, &lda, &one, c, &n)


cdef inline void add_product(
    bint transposed, Py_ssize_t height, Py_ssize_t width, Py_ssize_t depth, const double* a,
    Py_ssize_t a_stride, const double* b, Py_ssize_t b_stride, double* c, Py_ssize_t c_stride,
) noexcept nogil:
    """Add A B (or A' B if transposed) to the height x width matrix C."""
    cdef int m = <int>height, n = <int>width, k = <int>depth, step = 1
    cdef int lda = <int>a_stride, ldb = <int>b_stride, ldc = <int>c_stride
    cdef double one = 1
    cdef char* trans = b"T" if transposed else b"N"
    if width > 1:
        cython_blas.dgemm(
            trans, b"N", &m, &n, &k, &one, <double*>a, &lda, <double*>b, &ldb, &one, c, &ldc
        )
    else:
        if transposed:
            m, k = k, m
        cython_blas.dgemv(trans, &m, &k, &one, <double*>a, &lda, <double*>b, &step, &one, c, &step)


cdef inline void multiply_upper(
    Py_ssize_t size, Py_ssize_t count, const double* a, Py_ssize_t stride, double* b
) noexcept nogil:
    """Overwrite `count` columns B with A B, for an upper triangle A. Both have this stride."""
    cdef int m = <int>size, n = <int>count, lda = <int>stride
    cdef double one = 1
    cython_blas.dtrmm(b"L", b"U", b"N", b"N", &m, &n, &one, <double*>a, &lda, b, &lda)


cdef inline bint cholesky(Py_ssize_t size, double* a, Py_ssize_t a_stride) noexcept nogil:
    """Overwrite the lower triangle of A with its factor. False if A is not positive definite."""
    cdef int n = <int>size, lda = <int>a_stride, info = 0
    cython_lapack.dpotrf(b"L", &n, a, &lda, &info)
    return info == 0


cdef inline bint eigen(
    Py_ssize_t size, double* a, double* values, double* work, Py_ssize_t work_size
) noexcept nogil:
    """Overwrite A, given by its upper triangle, with its eigenvectors. The values rise."""
    cdef int n = <int>size, lwork = <int>work_size, info = 0
    cython_lapack.dsyev(b"V", b"U", &n, a, &n, values, work, &lwork, &info)
    return info == 0


cdef inline void extend_cholesky(
    Py_ssize_t size, Py_ssize_t extra, double* a, Py_ssize_t a_stride
) noexcept nogil:
    """Given L11 above new rows (A21, A22), overwrite these with L21 and A22 - L21 L21'."""
    cdef int n = <int>size, m = <int>extra, lda = <int>a_stride
    cdef double one = 1, minus_one = -1
    cdef double* corner = a + size * a_stride + size
    cython_blas.dtrsm(b"R", b"L", b"T", b"N", &m, &n, &one, a, &lda, a + size, &lda)
    cython_blas.dsyrk(b"L", b"N", &m, &n, &minus_one, a + size, &lda, &one, corner, &lda)
