"""One signature per kernel, so that no type of input causes a second compile."""

from typing import Any

import numpy as np


def plain(array: Any, dtype: Any) -> np.ndarray:
    """Contiguous and writable: numba compiles again for any other layout."""
    return np.require(array, dtype, ["C", "A", "W", "E"])
