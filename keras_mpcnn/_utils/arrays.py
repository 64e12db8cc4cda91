"""Making arrays, and storing them compactly."""

from typing import Any

import numpy as np


def floats(values: Any) -> np.ndarray:
    return np.array(values, np.float32)


def smallest_exact(values: np.ndarray) -> np.ndarray:
    """These values in float16 if that changes none of them, as with frozen vectors."""
    if values.dtype.kind != "f":
        return values
    with np.errstate(over="ignore"):
        half = values.astype(np.float16)
    return half if np.array_equal(half, values) else values
