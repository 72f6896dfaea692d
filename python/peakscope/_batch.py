"""Reports on more traces than one machine can take."""

from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from . import _native
from ._analysis import PathLike, as_paths


@dataclass(frozen=True)
class Batch:
    index: Path
    reports: dict[Path, Path]  # By trace.
    failures: dict[Path, str]


def describe(error: BaseException) -> str:
    text = str(error) if isinstance(error, _native.Error) else f"{type(error).__name__}: {error}"
    return text.encode(errors="replace").decode()


def _write_report(trace: Path, page: Path) -> object:
    """The task. Unlike a native function it can be pickled, by its name."""
    return _native.write_report(trace, page)


def batch(
    paths: PathLike | Iterable[PathLike],
    out_dir: PathLike,
    *,
    executor: Executor | None = None,
) -> Batch:
    """Writes a report for each trace, and the index that `peakscope report` would.

    Each trace is one task, whose worker must see the same files. A task that fails is listed with its reason.
    Without an executor, traces are read here, one at a time on all cores.
    """
    folder = Path(out_dir).absolute()
    plan = _native.plan_reports(as_paths(paths), folder)
    folder.mkdir(parents=True, exist_ok=True)
    outcomes: list[tuple[Path, Path, object]] = []
    with ThreadPoolExecutor(1) if executor is None else nullcontext(executor) as pool:
        tasks = [pool.submit(_write_report, trace.absolute(), page) for trace, page in plan]
        try:
            for (trace, page), task in zip(plan, tasks, strict=True):
                error = task.exception()
                outcomes.append((trace, page, task.result() if error is None else describe(error)))
        finally:
            for task in tasks:
                task.cancel()
    _native.write_index(outcomes, folder)
    return Batch(
        folder / "index.html",
        {trace: page for trace, page, outcome in outcomes if not isinstance(outcome, str)},
        {trace: outcome for trace, _, outcome in outcomes if isinstance(outcome, str)},
    )
