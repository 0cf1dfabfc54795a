import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from regscale.theory import bernoulli_map


def test_three_heads():
    assert bernoulli_map(3, 0) == 0.8
    assert bernoulli_map(3, 0, a=1, b=1) == 1


@given(st.integers(1, 30), st.integers(0, 30), st.floats(0.1, 9), st.floats(0.1, 9))
def test_it_is_the_peak_of_the_posterior(heads, tails, a, b):
    chances = np.linspace(1e-9, 1 - 1e-9, 2001)
    peak = chances[np.argmax(stats.beta.logpdf(chances, heads + a, tails + b))]
    assert bernoulli_map(heads, tails, a, b) == pytest.approx(peak, abs=1e-3)
    assert bernoulli_map(tails, heads, b, a) == pytest.approx(1 - peak, abs=1e-3)


def test_a_flat_posterior_is_refused():
    with pytest.raises(ValueError, match="must exceed 1"):
        bernoulli_map(0, 0, 1, 1)
