from typing import Any

# Each module holds one subclass of `regscale._ext.loss.LossKernel`.
def __getattr__(name: str) -> Any: ...
