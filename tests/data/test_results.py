import numpy as np

from regscale.data.results import describe


def test_a_long_repr_breaks_between_fields():
    text = describe("Result", model="lasso", a=np.arange(9) / 7, b=[1 / 3, 2e9], c=np.pi, d=None)
    assert text == (
        "Result(model='lasso', a=[0 ... 1.143; 9 values], b=[0.3333, 2e+09], c=3.142,\n"
        "       d=None)"
    )
