"""What the methods of `Formulas` give. Printing one shows what the command would."""

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dsvm import _native


class Scores(Mapping[str, NDArray[Any]]):
    """A NumPy array of doubles for each output, in the order of the frame's rows.

    A score that is missing or dropped is NaN. An output with an integer that a double would round is an array of
    Python's own numbers.
    """

    __slots__ = ("_dropped", "_missing", "_values")

    def __init__(self, outputs: list[tuple[str, NDArray[Any], bytes, list[tuple[int, int]]]], dropped: bytes) -> None:
        self._values: dict[str, NDArray[Any]] = {}
        self._missing: dict[str, bytes] = {}
        self._dropped = dropped
        for name, values, missing, long_integers in outputs:
            if long_integers:
                values = values.astype(object)
                for row, exact in long_integers:
                    values[row] = exact
            self._values[name], self._missing[name] = values, missing

    def __getitem__(self, name: str) -> NDArray[Any]:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Scores({self._values!r})"

    def _mask(self, rows: bytes) -> NDArray[np.bool_]:
        mask = np.zeros(len(next(iter(self._values.values()))), np.bool_)
        mask[np.frombuffer(rows, np.int64)] = True
        return mask

    @property
    def dropped(self) -> NDArray[np.bool_]:
        """Which rows a `drop` has removed."""
        return self._mask(self._dropped)

    def missing(self, name: str) -> NDArray[np.bool_]:
        """Which rows are kept, and have no value for the output `name`."""
        return self._mask(self._missing[name])


@dataclass(frozen=True, repr=False)
class _Report:
    text: str
    # The same as the command's `--json`.
    details: dict[str, Any]

    def __repr__(self) -> str:
        return self.text.rstrip()


class Explanation(_Report):
    """Every value on the way to one item's scores."""

    @property
    def values(self) -> dict[str, Any]:
        """Each input and formula by its name. One that is missing or was not needed is None."""
        steps = self.details["steps"]
        return {it["name"]: float(it["value"]) if it["type"] == "number" else it["value"] for it in steps}

    @property
    def dropped_by(self) -> str | None:
        """The drop that has removed the item, if any has."""
        drop: str | None = self.details.get("dropped_by")
        return drop


class Comparison(_Report):
    """What another version does to the scores and the order. `details` has the counts for each output."""


@dataclass(frozen=True, repr=False)
class Evaluation(_Report):
    """The metrics of the base and of each overlay."""

    # The id of each request, in the order of their first rows. It is empty from Spark.
    request_ids: list[int | str] = field(compare=False)
    # By metric and then by version, the value of each request. That is NaN where the metric leaves it out.
    per_request: dict[str, dict[str, NDArray[np.float64]]] = field(compare=False)

    @property
    def requests(self) -> int:
        """How many the log has."""
        return int(self.details["requests"])

    @property
    def metrics(self) -> dict[str, dict[str, float]]:
        """By metric and then by version: `metrics["ndcg@10"]["base"]`."""
        return dict(self.details["metrics"])

    @property
    def comparisons(self) -> dict[str, dict[str, dict[str, Any]]]:
        """By metric and then by overlay: its difference from the base, with the interval, the test and the losses."""
        return dict(self.details["comparisons"])


def finished(native: _native.Evaluation) -> Evaluation:
    text, details, (metrics, arms, requests) = native.finish()
    values = np.array([values for _, values in requests]).reshape(len(requests), len(metrics), len(arms))
    per_request = {
        metric: dict(zip(arms, values[:, position].T, strict=True)) for position, metric in enumerate(metrics)
    }
    return Evaluation(text, json.loads(details), [request_id for request_id, _ in requests], per_request)


@dataclass(frozen=True, repr=False)
class Tuning(_Report):
    """The best values that a search has found, and how they do on requests that it did not see."""

    # The text of an overlay that sets them.
    overlay: str

    @property
    def params(self) -> dict[str, float]:
        """They can also be given as a `request`."""
        return dict(self.details["params"])

    @property
    def is_gain(self) -> bool:
        """Whether the gain on the held-out requests is beyond noise."""
        return bool(self.details["is_gain"])

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the overlay."""
        Path(path).write_text(self.overlay, encoding="utf-8")
