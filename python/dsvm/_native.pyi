from collections.abc import Callable, Sequence
from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from dsvm._following import Workbench
from dsvm._formulas import Log

__all__ = ["VERSION", "Evaluation", "Followed", "Formulas", "Script", "compare", "tune"]

VERSION: str

_Scored: TypeAlias = tuple[list[tuple[str, NDArray[np.float64], bytes, list[tuple[int, int]]]], bytes]
_Wanted: TypeAlias = tuple[str, str, str | None]

@final
class Formulas:
    def __new__(cls, name: str, text: str) -> Formulas: ...
    def with_overlays(self, overlays: Sequence[tuple[str, str]]) -> Formulas: ...
    def to_bytes(self) -> bytes: ...
    @staticmethod
    def from_bytes(bytes: bytes) -> Formulas: ...
    @property
    def name(self) -> str: ...
    @property
    def outputs(self) -> list[str]: ...
    @property
    def inputs(self) -> list[str]: ...
    @property
    def params(self) -> list[tuple[str, float, list[float] | None]]: ...
    def uses_batch_functions(self, outputs: Sequence[str] | None) -> bool: ...
    def score(
        self,
        frame: object,
        request: dict[str, Any] | None,
        request_id: str | None,
        outputs: Sequence[str] | None,
        threads: int | None,
    ) -> _Scored: ...
    def explain(
        self, frame: object, row: int, request: dict[str, Any] | None, request_id: str | None
    ) -> tuple[str, str]: ...

@final
class Followed:
    def __new__(
        cls, workbench: Workbench, wanted: _Wanted, inputs: Sequence[tuple[str, bool, Sequence[str]]]
    ) -> Followed: ...
    def status(self) -> str: ...
    def score(
        self, frame: object, request: dict[str, Any] | None, overlay: str | None, user: str | None
    ) -> tuple[_Scored, list[str], str | None]: ...

@final
class Evaluation:
    def __new__(
        cls, overlays: Sequence[str], metrics: Sequence[str], names: Sequence[str], worst: int, keeps_requests: bool
    ) -> Evaluation: ...
    def add(self, arms: Sequence[Formulas], log: Log) -> None: ...
    def to_bytes(self) -> bytes: ...
    def merge(self, bytes: bytes) -> None: ...
    def finish(self) -> tuple[str, str, tuple[list[str], list[str], list[tuple[int | str, list[float]]]]]: ...

@final
class Script:
    def __new__(cls, name: str, text: str, timeout: float | None, memory_limit: int | None) -> Script: ...
    @staticmethod
    def following(workbench: Workbench, wanted: _Wanted, timeout: float | None, memory_limit: int | None) -> Script: ...
    def status(self) -> str: ...
    @property
    def functions(self) -> list[str]: ...
    def look_up(self, name: str) -> None: ...
    def call(self, name: str, *arguments: object) -> Any: ...

def compare(
    versions: Sequence[Formulas],
    frame: object,
    request: dict[str, Any] | None,
    request_id: str | None,
    top: int,
    threads: int | None,
) -> tuple[list[str], str, str]: ...
def tune(
    formulas: Formulas,
    log: Log,
    goal: tuple[str, Sequence[str]],
    search: tuple[int, float, int],
    progress: Callable[[int, int, float], object] | None,
) -> tuple[str, str, str]: ...
