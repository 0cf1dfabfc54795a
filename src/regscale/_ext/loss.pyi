from regscale.data.types import Floats

class LossKernel:
    outputs: int
    scale: float
    estimates_scale: bool
    def derivatives(self, eta: Floats) -> tuple[Floats, Floats, Floats, Floats]: ...
    def summarise(self, eta: Floats, weights: Floats) -> Floats: ...
