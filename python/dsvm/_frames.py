"""The ways of each library of tables, for the native module. None of them is imported unless the user has."""

import datetime
import decimal
import sys
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsvm._errors import DataError

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


@dataclass(frozen=True, slots=True)
class Described:
    """Numbers in a row or a matrix, and what else is known of them."""

    values: NDArray[Any]
    is_missing: NDArray[np.bool_] | None = None
    # For times, what one of the values is: "s", "ms", "us" or "ns".
    unit: str | None = None
    # For lists that lie end to end, the length of each, or None if it is missing.
    lengths: list[int | None] | None = None


class _Columns:
    """Only the columns that are asked for are exported, so the others may hold anything."""

    def __init__(self, frame: Any, names: Collection[str]) -> None:
        self._frame, self._names = frame, names

    def __contains__(self, name: str) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __getitem__(self, name: str) -> Any:
        return self._frame[name]


def _is_instance(value: object, library: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), name, ()))


def by_name(frame: Any) -> object:
    """Something that gives `frame`'s columns by their names, or None if it is to be read as Arrow data."""
    if _is_instance(frame, "pandas", "DataFrame") or _is_instance(frame, "polars", "DataFrame"):
        return _Columns(frame, frame.columns)
    if _is_instance(frame, "pyspark.sql", "DataFrame"):
        raise DataError("for a DataFrame of Spark's, use dsvm.spark")
    if hasattr(frame, "__arrow_c_stream__") or hasattr(frame, "__arrow_c_array__"):
        return None
    if isinstance(frame, Mapping):
        return frame
    if isinstance(frame, np.ndarray) and frame.dtype.names:
        return _Columns(frame, frame.dtype.names)
    if _is_instance(frame, "polars", "LazyFrame"):
        raise DataError("a LazyFrame has no rows yet; call its collect()")
    raise DataError(
        f"the items must be a table of pandas, Polars or Arrow, or a dict of columns, not {type(frame).__name__}"
    )


def prepared(column: Any) -> object:
    """A column as Arrow data, as `Described`, or as a list."""
    if _is_instance(column, "pandas", "DataFrame"):
        raise DataError("two columns have that name; rename one")
    if _is_instance(column, "pandas", "Series") and not isinstance(column.dtype, np.dtype):
        if find_spec("pyarrow"):
            return column.reset_index(drop=True)
        return _of_objects(column.to_numpy(dtype=object, na_value=None).tolist())
    if _is_instance(column, "pandas", "Series"):
        return _of_array(column.to_numpy())
    if hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__"):
        return column
    if isinstance(column, list | tuple):
        return _of_objects(list(column))
    if np.ndim(column) == 0:
        raise DataError("it is one value; an input that is the same for all items belongs in `request`")
    return _of_array(np.asanyarray(column))


def _of_array(array: NDArray[Any]) -> object:
    kind, values = array.dtype.kind, np.ma.getdata(array)
    is_missing = np.ma.getmaskarray(array) if np.ma.is_masked(array) else None
    if kind not in "biufmM" or array.ndim > 1 and (is_missing is not None or array.ndim > 2 or array.shape[1] == 0):
        return _of_objects(array.tolist())
    if kind in "mM":
        unit = np.datetime_data(array.dtype)[0]
        unit = unit if unit in ("ms", "us", "ns") else "ns" if unit in ("ps", "fs", "as") else "s"
        is_missing = np.isnat(values) if is_missing is None else is_missing | np.isnat(values)
        ticks = np.ascontiguousarray(values.astype(f"{kind}8[{unit}]", copy=False)).view(np.int64)
        return Described(ticks, np.ascontiguousarray(is_missing), unit)
    size = min(max(array.itemsize, 4), 8) if kind == "f" else array.itemsize
    values = np.require(values, f"={kind}{size}", ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    return Described(values, None if is_missing is None else np.ascontiguousarray(is_missing))


def _of_objects(cells: list[Any]) -> object:
    """Embeddings of float32 stay so, as their products are summed in that type."""
    first = next((cell for cell in cells if cell is not None and not isinstance(cell, float)), None)
    if not isinstance(first, np.ndarray) or first.dtype.kind != "f":
        return cells
    lists = [None if np.ndim(cell) == 0 and plain(cell) is None else np.asarray(cell) for cell in cells]
    if any(cell is not None and (cell.ndim != 1 or cell.dtype.kind != "f") for cell in lists):
        return cells
    values = np.concatenate([cell for cell in lists if cell is not None])
    lengths = [None if cell is None else len(cell) for cell in lists]
    return Described(values.astype(np.float32 if values.itemsize <= 4 else np.float64), lengths=lengths)


def plain(value: Any) -> object:
    """The None, number, text, list or dict that `value` stands for. A time is seconds since 1970."""
    pandas = sys.modules.get("pandas")
    if value is None or pandas and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, np.datetime64 | np.timedelta64):
        return None if np.isnat(value) else _seconds(int(value.astype(f"{value.dtype.kind}8[ns]").astype(np.int64)))
    if isinstance(value, float):
        return None if np.isnan(value) else value
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, datetime.datetime):
        return plain((value if value.tzinfo else value.replace(tzinfo=datetime.UTC)) - _EPOCH)
    if isinstance(value, datetime.date):
        return plain(value - _EPOCH.date())
    if isinstance(value, datetime.timedelta):
        return _seconds(value // datetime.timedelta(microseconds=1) * 1000 + getattr(value, "nanoseconds", 0))
    if isinstance(value, decimal.Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Collection) and not isinstance(value, str | bytes):
        # pyarrow gives pandas a map as a list of pairs.
        is_map = len(value) > 0 and all(isinstance(part, tuple) and len(part) == 2 for part in value)
        return dict(value) if is_map else list(value)
    if isinstance(value, int | str):
        return value
    raise DataError(f"formulas cannot read a value of the type {type(value).__name__}")


def _seconds(nanoseconds: int) -> float:
    whole, rest = divmod(nanoseconds, 10**9)
    return whole + rest / 1e9 if rest else whole
