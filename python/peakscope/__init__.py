"""Peakscope: where the memory and the time of a training run went."""

from . import collectors
from ._analysis import Trace, TraceWarning, diff, load, ranks
from ._batch import Batch, batch
from ._markers import Marker, annotate, marker
from ._measure import Measurement, measure
from ._native import Error, Scope, __version__, scope
from ._profile import Profile, profile
from ._results import Comparison, Report, Result, Table
from ._schedule import Action, Schedule, schedule
from ._sweep import Case, Sweep, sweep
from ._timers import Spread, Timers

__all__ = [
    "Action",
    "Batch",
    "Case",
    "Comparison",
    "Error",
    "Marker",
    "Measurement",
    "Profile",
    "Report",
    "Result",
    "Schedule",
    "Scope",
    "Spread",
    "Sweep",
    "Table",
    "Timers",
    "Trace",
    "TraceWarning",
    "__version__",
    "annotate",
    "batch",
    "collectors",
    "diff",
    "load",
    "marker",
    "measure",
    "profile",
    "ranks",
    "schedule",
    "scope",
    "sweep",
]
