import numpy as np
import pytest
from numpy.testing import assert_allclose

from regscale._ext import panels as kernel
from regscale.solvers.products import TransposedProduct

LAYOUTS = [np.ascontiguousarray, np.asfortranarray, lambda X: np.repeat(X, 2, axis=0)[::-2, ::-1]]


@pytest.mark.parametrize("panels", sorted({False, kernel.HAS_PANELS}))
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (37, 2111), (4100, 13), (20, 5), (9, 1023), (3, 6)])
def test_every_route_matches_numpy(panels, layout, dtype, shifted, shape, monkeypatch):
    monkeypatch.setattr(kernel, "HAS_PANELS", panels)
    rng = np.random.default_rng(0)
    X = layout(rng.normal(size=shape).astype(dtype))
    shift = rng.normal(size=shape[1]) * shifted
    product = TransposedProduct(X, shift if shifted else None)
    for count in (11, 1, 8):
        residuals = rng.normal(size=(count, shape[0]))
        scale = rng.random(shape[0])
        result = product(residuals, scale)
        assert_allclose(result[:, :count], (X - shift).T @ (residuals * scale).T, atol=1e-11)
        assert not result[:, count:].any()


def test_a_last_part_may_be_narrower_than_a_tile(monkeypatch):
    monkeypatch.setattr("regscale.solvers.products._ENTRIES_BETWEEN_POLLS", 1)
    rng = np.random.default_rng(0)
    X, residuals = rng.normal(size=(7, 514)), rng.normal(size=(3, 7))
    result = TransposedProduct(X, None)(residuals, np.ones(7))
    assert_allclose(result[:, :3], X.T @ residuals.T, atol=1e-13)
