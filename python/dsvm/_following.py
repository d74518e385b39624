"""Running whatever a workbench has published."""

import json
import operator
import os
import typing
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dsvm import _native
from dsvm._formulas import FilePath, Request, as_dict
from dsvm._results import Scores
from dsvm._scripts import Script


class Status(NamedTuple):
    """What a host runs, and what stands in the way of anything newer."""

    running: dict[str, int]
    """The version of each name."""
    refused: dict[str, str]
    """Why each of the latest versions, such as `feed.dsf@4`, does not load here."""
    trouble: str | None
    """Why the workbench cannot be asked, or the file cannot be read or written."""


class Scored(NamedTuple):
    """The scores of one request, and where they came from."""

    scores: Scores
    versions: list[str]
    """The base, such as `feed.dsf@3`, and then each overlay that scored the request."""
    fallback: str | None
    """Why an overlay was taken off, if one was."""


def _status(text: str) -> Status:
    status = json.loads(text)
    running = {it["name"]: it["version"] for it in status["running"]}
    refused = {f"{it['name']}@{it['version']}": it["reason"] for it in status["refused"]}
    return Status(running, refused, status["trouble"])


def _type_names(annotation: Any) -> list[str]:
    parts = [typing.get_origin(annotation) or annotation, *typing.get_args(annotation)]
    return [getattr(part, "__name__", "") for part in parts]


class Followed:
    """A base and all its overlays, as a workbench last published them. Threads can share it."""

    def __init__(self, native: _native.Followed) -> None:
        self._native = native

    @property
    def status(self) -> Status:
        return _status(self._native.status())

    def score(
        self, frame: object, request: Request = None, *, user: int | str | None = None, overlay: str | None = None
    ) -> Scored:
        """Scores one request: by the overlays whose shares hold `user`, by the named `overlay`, or by the base."""
        if user is not None and overlay is not None:
            raise TypeError("give either a user or an overlay")
        name = user if user is None or isinstance(user, str) else str(operator.index(user))
        scores, versions, fallback = self._native.score(frame, as_dict(request), overlay, name)
        return Scored(Scores(*scores), versions, fallback)


class FollowedScript(NamedTuple):
    """A script that is reloaded with each new version."""

    script: Script

    @property
    def status(self) -> Status:
        return _status(self.script._native.status())


@dataclass(frozen=True)
class Workbench:
    """Where a host takes its versions from. It looks for new ones each `interval` seconds, on a thread of its own.

    `host` is what the workbench calls this one. `certificates` are authorities to trust beside the system's, as PEM.
    """

    url: str
    token: str = field(repr=False)
    host: str | None = None
    interval: float = 1.0
    certificates: str | None = field(default=None, repr=False)

    def follow_formulas(
        self,
        name: str,
        file: FilePath,
        *,
        items: Mapping[str, object],
        request: Mapping[str, object] | None = None,
        start_with: str | None = None,
    ) -> Followed:
        """Follows the base `name`, and keeps the last good version in `file`.

        `items` and `request` have the type of each input that this host can give, such as `float` or `list[str]`.
        `start_with` is the text to run if neither the file nor the workbench has a version that loads.
        """
        inputs = [(key, True, _type_names(it)) for key, it in items.items()]
        inputs += [(key, False, _type_names(it)) for key, it in (request or {}).items()]
        return Followed(_native.Followed(self, (name, os.fspath(file), start_with), inputs))

    def follow_script(
        self,
        name: str,
        file: FilePath,
        *,
        start_with: str | None = None,
        timeout: float | None = None,
        memory_limit: int | None = None,
    ) -> FollowedScript:
        """The same for a script, with the limits of `compile`."""
        wanted = (name, os.fspath(file), start_with)
        return FollowedScript(Script(_native.Script.following(self, wanted, timeout, memory_limit)))
