from regscale.data.types import Floats

class Kernel:
    outputs: int
    scale: float
    estimates_scale: bool
    def values(self, eta: Floats) -> Floats: ...
