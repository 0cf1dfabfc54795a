from regscale.data.types import Floats, Indices

def regress(
    rows: Floats, slots: Indices, support: Indices, cross: Floats
) -> tuple[Floats, Floats, Floats, Floats] | None: ...
def gains(
    rows: Floats,
    slots: Indices,
    diagonal: Floats,
    cross: Floats,
    factor: Floats,
    projection: Floats,
    coef: Floats,
    inflation: Floats,
    fixed: int,
    least_variance: float,
) -> tuple[Floats, Floats, Indices]: ...
