"""Named spans that start and finish by hand, with instants and counters."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, cast, overload

from . import _native
from ._decorate import F, by_own_name, within
from ._schedule import RECORDING, Action

_UNLESS_SKIPPED = Action.WARMUP | RECORDING


class Marker:
    """Records under the schedule's `actions`. It is also a context manager and a decorator. Get one from `marker`."""

    def __init__(
        self,
        name: str,
        actions: Action,
        categories: tuple[str, ...],
        instants: tuple[bool, bool],
    ) -> None:
        self.name = name
        self.settings = (actions, categories, instants)
        self._spans = _native.Scope(name, ",".join(categories), actions, False)
        self._instant_on_start, self._instant_on_finish = instants

    def start(self) -> None:
        """Raises RuntimeError if this thread has started it already."""
        self._spans.start()
        if self._instant_on_start:
            self.instant()

    def finish(self) -> None:
        """Any thread may finish it. Raises RuntimeError if it has not started."""
        self._spans.finish()
        if self._instant_on_finish:
            self.instant()

    def instant(self) -> None:
        self._spans.instant()

    def counter(self, values: Mapping[str, float]) -> None:
        for series, value in values.items():
            self._spans.counter(f"{self.name} {series}", float(value))

    def __copy__(self) -> "Marker":
        return Marker(self.name, *self.settings)

    def __enter__(self) -> "Marker":
        """Unlike `start`, it may nest."""
        self._spans.__enter__()
        if self._instant_on_start:
            self.instant()
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()

    @overload
    def __call__(self, function: F) -> F: ...
    @overload
    def __call__(self) -> "Marker": ...
    def __call__(self, function: Callable[..., Any] | None = None) -> Any:
        return self if function is None else within(self, function)


_markers: dict[str, Marker] = {}


def marker(
    name: str,
    *,
    actions: Action = _UNLESS_SKIPPED,
    categories: Iterable[str] = (),
    instant_on_start: bool = False,
    instant_on_finish: bool = False,
) -> Marker:
    """The one marker of this name. A later call gives the same settings or none; others raise ValueError."""
    names = (categories,) if isinstance(categories, str) else tuple(categories)
    settings = (actions, names, (instant_on_start, instant_on_finish))
    found = _markers.get(name) or _markers.setdefault(name, Marker(name, *settings))
    if settings not in (found.settings, (_UNLESS_SKIPPED, (), (False, False))):
        raise ValueError(f"the marker {name!r} exists with other settings")
    return found


class _Unnamed:
    """Takes the name of the function that it decorates, or that it is entered in."""

    def __init__(self, category: str) -> None:
        self._category = category

    def __call__(self, function: F) -> F:
        return cast(F, by_own_name(function, self._category, True))

    def __enter__(self) -> None:
        self._scope = _native.scope(sys._getframe(1).f_code.co_name, category=self._category, nvtx=True)
        self._scope.start()

    def __exit__(self, *_: object) -> None:
        self._scope.finish()


def annotate(
    message: Any = None,
    color: object = None,
    domain: str | None = None,
    category: object = None,
    payload: object = None,
) -> Any:
    """Stands in for `nvtx.annotate`: a scope that is also an NVTX range. Its colour and payload are not kept."""
    group = str(domain or category or "")
    return _Unnamed(group) if message is None else _native.scope(message, category=group, nvtx=True)
