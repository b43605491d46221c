"""Kernels do not check array bounds, so each part of a model checks its arrays when it is made or loaded."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

LARGEST_NUMBER = 1e6
"""Far above any trained weight, and low enough that no text's sum can overflow."""


class InconsistentError(ValueError):
    """The parts of a model do not fit together."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise InconsistentError(fault)


def require_array(name: str, array: NDArray[Any], dtype: DTypeLike, shape: tuple[int | None, ...]) -> None:
    """None in `shape` stands for any length."""
    require(array.dtype == dtype, f"{name} have the wrong type")
    fits = array.ndim == len(shape) and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True))
    require(fits, f"{name} have the wrong shape")


def require_indices(name: str, array: NDArray[Any], low: int, end: int) -> None:
    require(array.size == 0 or (low <= array.min() and array.max() < end), f"{name} are out of range")


def require_moderate(name: str, numbers: Any) -> None:
    require(np.all(np.abs(numbers) <= LARGEST_NUMBER), f"{name} are not numbers of a usable size")
