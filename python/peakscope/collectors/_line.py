import inspect
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import _decorate
from ._base import Collector, Setup


@dataclass
class Line(Collector):
    """line_profiler, on `functions` and on every function that a scope or marker decorates."""

    functions: Sequence[Callable[..., Any]] = ()

    def start(self, setup: Setup) -> None:
        self._profiler: Any = None
        try:
            from line_profiler import LineProfiler
        except ImportError:
            warnings.warn("line_profiler is not installed, so lines are not timed", stacklevel=2)
            self._make: Any = None
        else:
            self._make = LineProfiler

    def prepare(self) -> None:
        self._profiler = None

    def activate(self) -> None:
        if self._make is None:
            return
        # It hooks the functions' code, so no name is rebound and every alias is timed.
        self._profiler = self._make()
        for function in {*map(inspect.unwrap, self.functions), *_decorate.decorated}:
            self._profiler.add_function(function)
        _decorate.observers.append(self._profiler.add_function)
        self._profiler.enable_by_count()

    def deactivate(self) -> None:
        if self._profiler is not None:
            self._profiler.disable_by_count()
            _decorate.observers.remove(self._profiler.add_function)

    def save(self, folder: Path, stem: str) -> None:
        if self._profiler is not None:
            with (folder / f"{stem}.lines.txt").open("w", encoding="utf-8") as out:
                self._profiler.print_stats(stream=out, stripzeros=True)
