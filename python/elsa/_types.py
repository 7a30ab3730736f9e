"""What the compiled module calls to take in arrays that it cannot use as they are."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float32]


def as_float32(value: Any) -> FloatArray:
    """A contiguous, aligned float32 array in the machine's byte order."""
    if hasattr(value, "detach"):  # A PyTorch tensor, which may need a gradient, or have a type that NumPy lacks.
        value = value.detach().cpu()
        value = value.float() if value.is_floating_point() else value
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        value = np.from_dlpack(value)
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"expected an array of real numbers, got {type(value).__name__} of {array.dtype}")
    return np.require(array, np.float32, ["C", "A"])
