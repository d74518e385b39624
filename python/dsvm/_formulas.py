import json
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeAlias

from dsvm import _native
from dsvm._errors import DataError
from dsvm._results import Comparison, Evaluation, Explanation, Scores, Tuning, finished

FilePath: TypeAlias = str | os.PathLike[str]
Request: TypeAlias = Mapping[str, Any] | None
Gain: TypeAlias = Literal["exponential", "linear"]
Ties: TypeAlias = Literal["average", "input"]
NoPositives: TypeAlias = Literal["skip", 0, 1]
# Files of overlays, or other formulas; in a mapping, by the names that they are to have.
Overlays: TypeAlias = "FilePath | Formulas | Iterable[FilePath | Formulas] | Mapping[str, FilePath | Formulas]"


class Param(NamedTuple):
    """A number that a request may set."""

    default: float
    range: tuple[float, float] | None


class Log(NamedTuple):
    """What the native module is told of a log with labels."""

    frame: object
    request_id: str
    label: str
    request: dict[str, Any] | None
    output: str | None
    threads: int | None


def _read(path: FilePath) -> tuple[str, str]:
    try:
        return os.fspath(path), Path(path).read_bytes().decode()
    except UnicodeDecodeError as error:
        raise DataError(f"cannot read {os.fspath(path)}: it is not UTF-8") from error


def as_dict(request: Request) -> dict[str, Any] | None:
    return request if request is None or isinstance(request, dict) else dict(request)


def as_names(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def load(path: FilePath, *, overlays: FilePath | Iterable[FilePath] = ()) -> "Formulas":
    """Reads a `.dsf` file, with its imports and models, and applies any `overlays` in order."""
    base = Formulas(_native.Formulas(*_read(path)))
    for overlay in [overlays] if isinstance(overlays, str | os.PathLike) else overlays:
        base = base.with_overlay(overlay)
    return base


def parse(text: str, *, name: str = "formulas.dsf") -> "Formulas":
    """Reads formulas from `text`. Messages call them `name`, and their imports and models are found beside that."""
    return Formulas(_native.Formulas(name, text))


def _unpickled(state: bytes) -> "Formulas":
    return Formulas(_native.Formulas.from_bytes(state))


class Formulas:
    """Ranking formulas, which never change. Threads can share them, and a pickle holds their imports and models.

    A `frame` is a table of pandas, Polars or Arrow, or a dict of columns. `request` has the `param`s, and the inputs
    that are the same for all items. `request_id` names the column that says which request each row is of.
    Large work takes `threads`, which is one for each core by default.
    """

    def __init__(self, native: _native.Formulas) -> None:
        self._native = native

    def __reduce__(self) -> tuple[Callable[[bytes], "Formulas"], tuple[bytes]]:
        return _unpickled, (self._native.to_bytes(),)

    def __repr__(self) -> str:
        return f"<dsvm.Formulas {self.name!r}>"

    @property
    def name(self) -> str:
        """That of the base if there is no overlay, and otherwise those of the overlays."""
        return self._native.name

    @property
    def inputs(self) -> list[str]:
        """What the frame or the request must have."""
        return self._native.inputs

    @property
    def outputs(self) -> list[str]:
        """`score`, and each formula that no other uses."""
        return self._native.outputs

    @property
    def params(self) -> dict[str, Param]:
        """Those that the outputs need."""
        return {
            name: Param(default, (ends[0], ends[1]) if ends else None) for name, default, ends in self._native.params
        }

    def with_overlay(
        self, path: FilePath | None = None, *, text: str | None = None, name: str = "overlay.dsf"
    ) -> "Formulas":
        """These formulas with one more overlay: the file at `path`, or else `text`, which messages call `name`."""
        if path is not None and text is None:
            return Formulas(self._native.with_overlays([_read(path)]))
        if path is None and text is not None:
            return Formulas(self._native.with_overlays([(name, text)]))
        raise TypeError("give either a path or text")

    def score(
        self,
        frame: object,
        request: Request = None,
        *,
        request_id: str | None = None,
        outputs: str | Iterable[str] | None = None,
        threads: int | None = None,
    ) -> Scores:
        """Scores each row. Any formulas can be named as the `outputs`."""
        names = None if outputs is None else as_names(outputs)
        return Scores(*self._native.score(frame, as_dict(request), request_id, names, threads))

    def explain(
        self, frame: object, row: int, request: Request = None, *, request_id: str | None = None
    ) -> Explanation:
        """Every value on the way to the scores of the row at this position, from 0."""
        text, details = self._native.explain(frame, row, as_dict(request), request_id)
        return Explanation(text, json.loads(details))

    def compare(
        self,
        other: "FilePath | Formulas",
        frame: object,
        request: Request = None,
        *,
        request_id: str | None = None,
        top: int = 10,
        threads: int | None = None,
    ) -> Comparison:
        """What `other`, or the overlay at that path, changes: in the formulas, the scores and the `top` items."""
        versions = [self._native, self._version(other)._native]
        changes, text, details = _native.compare(versions, frame, as_dict(request), request_id, top, threads)
        heading = "\n".join(["Formulas:", *changes]) if changes else "Formulas: the same"
        return Comparison(f"{heading}\n{text}", json.loads(details))

    def evaluate(
        self,
        frame: object,
        *,
        request_id: str,
        label: str,
        overlays: Overlays = (),
        metrics: str | Iterable[str] = "ndcg@10",
        request: Request = None,
        output: str | None = None,
        gain: Gain = "exponential",
        ties: Ties = "average",
        no_positives: NoPositives = "skip",
        worst: int = 3,
        threads: int | None = None,
    ) -> Evaluation:
        """How well these formulas rank the items by their `label`, and how each of the `overlays` compares."""
        names, arms = self._arms(overlays)
        evaluation = _native.Evaluation(names, as_names(metrics), [gain, ties, str(no_positives)], worst, True)
        evaluation.add([arm._native for arm in arms], Log(frame, request_id, label, as_dict(request), output, threads))
        return finished(evaluation)

    def tune(
        self,
        frame: object,
        *,
        request_id: str,
        label: str,
        metric: str = "ndcg@10",
        seed: int = 0,
        holdout: float = 0.25,
        effort: int = 1,
        request: Request = None,
        output: str | None = None,
        gain: Gain = "exponential",
        ties: Ties = "average",
        no_positives: NoPositives = "skip",
        threads: int | None = None,
        progress: Callable[[int, int, float], object] | None = None,
    ) -> Tuning:
        """Searches the `param`s that have a range, and that `request` does not set.

        `progress` is told how many candidates have been tried, the size of the latest sample, and its best value.
        """
        log = Log(frame, request_id, label, as_dict(request), output, threads)
        goal = (metric, [gain, ties, str(no_positives)])
        text, details, overlay = _native.tune(self._native, log, goal, (seed, holdout, effort), progress)
        return Tuning(text, json.loads(details), overlay)

    def _version(self, overlay: "FilePath | Formulas") -> "Formulas":
        return overlay if isinstance(overlay, Formulas) else self.with_overlay(overlay)

    def _arms(self, overlays: Overlays) -> tuple[list[str], list["Formulas"]]:
        """The names of the `overlays`, and these formulas followed by each of those."""
        if isinstance(overlays, Mapping):
            return list(overlays), [self, *map(self._version, overlays.values())]
        given = [overlays] if isinstance(overlays, str | os.PathLike | Formulas) else overlays
        versions = [self._version(overlay) for overlay in given]
        return [version.name for version in versions], [self, *versions]
