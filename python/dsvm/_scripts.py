import functools
from collections.abc import Callable
from typing import Any

from dsvm import _native


class Script:
    """A compiled DScript program. Each of its functions is an attribute, and its globals last between calls."""

    def __init__(self, native: _native.Script) -> None:
        self._native = native

    def __getitem__(self, name: str) -> Callable[..., Any]:
        """The function called `name`, which may be in a namespace."""
        self._native.look_up(name)
        return functools.partial(self._native.call, name)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        function = self.__dict__[name] = self[name]
        return function

    def __dir__(self) -> list[str]:
        return self._native.functions


def compile(
    source: str, *, name: str = "script.ds", timeout: float | None = None, memory_limit: int | None = None
) -> Script:
    """Compiles `source`, whose imports are found beside `name`.

    Each call, and the initialisers of the globals, may take `timeout` seconds. `memory_limit` is in bytes,
    and is 512 MiB by default.
    """
    return Script(_native.Script(name, source, timeout, memory_limit))
