"""Arrays of numbers that users give to a formula."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from poisonbound.core.errors import InputError
from poisonbound.core.limits import MAX_EXPONENT


def finite_array(values: ArrayLike, name: str, *, dimensions: int) -> NDArray[np.float64]:
    """Read a non-empty array of finite numbers."""
    try:
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}") from None
    if array.ndim != dimensions or not array.size:
        raise InputError(f"{name} must be a non-empty {dimensions}-D array, not {array.shape}")
    if not abs(array).max() <= 10.0**MAX_EXPONENT:
        raise InputError(f"{name} must hold finite numbers no larger than 1e{MAX_EXPONENT}")
    return array
