"""Arrays on their way to and from a script, for the native module."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def lent(value: Any, dtype: str, is_written: bool) -> NDArray[Any]:
    """`value` as a row of `dtype`: its own memory where that fits, and otherwise an exact copy."""
    given = np.asarray(value)
    if given.ndim != 1 or given.dtype.kind not in "biuf" or np.ma.is_masked(value):
        raise TypeError("it must be an array or a list of numbers, in one dimension")
    # A Python float has no stated width, so it may be rounded to fit.
    may_round = np.dtype(dtype).kind == "f" and isinstance(value, list | tuple)
    with np.errstate(invalid="ignore", over="ignore"):
        array = np.require(given, dtype, ["C_CONTIGUOUS", "ALIGNED"])
        is_exact = array is given or may_round or _are_same(array, given)
    if not is_exact:
        raise TypeError(f"{dtype} cannot hold its values; convert it with astype")
    is_own_memory = array is given and (given is value or given.base is not None) and array.flags.writeable
    if is_written and not is_own_memory and not isinstance(value, list):
        raise TypeError(
            f"the script may write to it, so it must be a writable, contiguous array of {dtype}; or declare it `const`"
        )
    return array


def _are_same(array: NDArray[Any], given: NDArray[Any]) -> bool:
    both_ways = (array, array.astype(given.dtype))
    return all(np.array_equal(converted, given, equal_nan=True) for converted in both_ways)


def write_back(values: list[Any], array: NDArray[Any]) -> None:
    """Gives `values` what a script has changed in their copy."""
    for position in np.flatnonzero(np.asarray(values, array.dtype) != array):
        values[position] = array[position].item()


def of_bytes(elements: bytes, dtype: str) -> NDArray[Any]:
    return np.frombuffer(elements, dtype).copy()
