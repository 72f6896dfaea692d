"""Timers that wait for the device."""

import functools
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar

from . import _devices, _native
from ._decorate import runs_after_its_call

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Spread:
    """Of some lengths of time, in seconds."""

    count: int
    min: float
    median: float
    p95: float
    max: float

    @staticmethod
    def of(seconds: Sequence[float]) -> "Spread":
        return Spread(
            len(seconds),
            *(each / 1e9 for each in _native.quantiles([round(s * 1e9) for s in seconds])),
        )


class Timers:
    """Series of seconds, by name. With `names`, any other name raises KeyError.

    Disabled, it has the same interface, keeps every series empty and never waits for a device.
    """

    def __init__(self, names: Iterable[str] | None = None, *, enabled: bool = True) -> None:
        self.enabled = enabled
        self._is_closed = names is not None
        self._seconds: dict[str, list[float]] = {name: [] for name in names or ()}

    def time(self, name: str, function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Calls `function`, from when its arguments are ready until its result is, and returns that."""
        series = self._seconds[name] if self._is_closed else self._seconds.setdefault(name, [])
        if not self.enabled:
            return function(*args, **kwargs)
        _devices.wait_for((args, kwargs))
        with _native.scope(name):
            start = time.perf_counter()
            result = function(*args, **kwargs)
            _devices.wait_for(result)
            series.append(time.perf_counter() - start)
        return result

    def timed(self, name: str) -> Callable[[Callable[P, T]], Callable[P, T]]:
        """The same as a decorator."""

        def decorate(function: Callable[P, T]) -> Callable[P, T]:
            if runs_after_its_call(function):
                raise TypeError("a timer would see only the creation of a coroutine or generator; use peakscope.scope")

            @functools.wraps(function)
            def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
                return self.time(name, function, *args, **kwargs)

            return wrapper

        return decorate

    def to_host(self, name: str, value: Any) -> Any:
        """Copies arrays and tensors to the host, and times the transfer alone."""
        return self.time(name, _devices.to_host, value)

    def series(self) -> dict[str, list[float]]:
        """A copy."""
        return {name: list(seconds) for name, seconds in self._seconds.items()}

    def summary(self) -> dict[str, Spread]:
        return {name: Spread.of(seconds) for name, seconds in self.series().items() if seconds}
