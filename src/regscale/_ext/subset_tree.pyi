from collections.abc import Callable

from regscale.data.types import Floats, Indices, Mask

class Tree:
    work: float
    def __init__(
        self,
        root: Floats,
        least: Floats,
        members: Indices,
        slack: float,
        poll: Callable[[], None],
    ) -> None: ...
    def prove(self, wanted: Mask, budget: float) -> Mask: ...
