"""One rank's files in a profile's folder, which other ranks share without ever waiting for each other."""

import json
import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from . import _native
from ._batch import describe
from .collectors import _allocator, _torch

_CYCLE = re.compile(r"epoch\d+-step\d+(\.\d+)?")
_SIDE_FOLDERS = (_allocator.FOLDER, "heap")


class Output:
    def __init__(self, folder: Path, stem: str, keep: int | None) -> None:
        self._folder = folder
        self._stem = stem
        self._keep = keep
        self._cycles: list[Path] = []
        self._summaries = folder / ".summaries"
        # The capture library adds the rank, the process and the cycle to this name.
        self.recording = folder / f"recording-{stem}" / "capture.pks"

    def _own_files(self, folder: Path) -> list[Path]:
        return sorted(folder.glob(f"{self._stem}.*"))

    def _earlier_folders(self) -> Iterator[Path]:
        for folder in self._folder.iterdir():
            if _CYCLE.fullmatch(folder.name) or folder.name in _SIDE_FOLDERS or folder == self._summaries:
                yield folder

    def check(self, *, may_exist: bool) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        if not may_exist and any(map(self._own_files, self._earlier_folders())):
            raise FileExistsError(f"{self._folder} holds an earlier profile; name another, or pass overwrite=True")
        self.recording.parent.mkdir(exist_ok=True)

    def remove_earlier(self, world_size: int | None) -> None:
        """Also the files of ranks that this run does not have."""
        if self._own_files(self._summaries):
            (self._folder / "index.html").unlink(missing_ok=True)
        for folder in list(self._earlier_folders()):
            if world_size and self._stem == "rank0":
                _remove_ranks_from(world_size, folder)
            self._remove(folder)

    def others_files(self) -> set[tuple[Path, int]]:
        """Each with the time when it was written."""
        found = set()
        for folder in self._earlier_folders():
            for path in set(folder.glob("rank*.*")) - set(self._own_files(folder)):
                with suppress(FileNotFoundError):  # Its rank has just removed it.
                    found.add((path, path.stat().st_mtime_ns))
        return found

    def adopt_earlier(self) -> None:
        """A resumed run finishes, indexes and prunes the cycles that a killed one has left."""
        cycles = [folder for folder in self._earlier_folders() if _CYCLE.fullmatch(folder.name)]
        self._cycles = sorted(filter(self._own_files, cycles), key=_natural_order)

    def _remove(self, folder: Path) -> None:
        for path in self._own_files(folder):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        if _CYCLE.fullmatch(folder.name):
            with suppress(OSError):  # Another rank's files are still in it.
                folder.rmdir()

    def new_cycle(self, epoch: int, step: int) -> Path:
        folder, attempt = self._folder / f"epoch{epoch}-step{step}", 1
        while self._own_files(folder):
            attempt += 1
            folder = self._folder / f"epoch{epoch}-step{step}.{attempt}"
        folder.mkdir(parents=True, exist_ok=True)
        self._cycles.append(folder)
        while self._keep is not None and len(self._cycles) > self._keep:
            self._remove(self._cycles.pop(0))
        return folder

    def _merge(self, cycle: Path, has_heap: bool) -> Path | None:
        """Leaves one trace of this rank in the folder, so that `peakscope ranks` can take it."""
        operators, capture = (
            cycle / f"{self._stem}{_torch.RAW_SUFFIX}",
            cycle / f"{self._stem}.pks",
        )
        scopes = capture if capture.exists() else None
        merged = cycle / f"{self._stem}.json.gz"
        if not operators.exists():
            return merged if merged.exists() else scopes
        try:
            _native.overlay(operators, scopes, merged)
        except _native.Error as error:
            warnings.warn(f"a cycle is left as it was recorded: {error}", stacklevel=1)
            return scopes
        operators.unlink()
        if scopes and has_heap:
            (self._folder / "heap").mkdir(exist_ok=True)
            capture.rename(self._folder / "heap" / f"{self._stem}.{cycle.name}.pks")
        capture.unlink(missing_ok=True)
        return merged

    def merge_traces(self, *, has_heap: bool) -> list[Path]:
        return [trace for cycle in self._cycles if (trace := self._merge(cycle, has_heap))]

    def _report_on(self, trace: Path) -> tuple[str, str, object]:
        page = trace.with_name(trace.name.removesuffix(".gz")).with_suffix(".html")
        try:
            outcome = _native.write_report(trace, page)
        except _native.Error as error:
            outcome = describe(error)
        return (
            str(trace.relative_to(self._folder)),
            str(page.relative_to(self._folder)),
            outcome,
        )

    def write_reports(self, traces: list[Path]) -> Path:
        others = [
            path for name in _SIDE_FOLDERS for path in self._own_files(self._folder / name) if path.suffix != ".html"
        ]
        self._summaries.mkdir(parents=True, exist_ok=True)
        for trace in traces + others:
            summary = self._summaries / f"{self._stem}.{trace.parent.name}.{trace.name}.txt"
            draft = summary.with_suffix(".draft")
            draft.write_text(json.dumps(self._report_on(trace)), encoding="utf-8")
            draft.replace(summary)
        # Whichever rank finishes last has seen every summary.
        listed = None
        while listed != (listed := sorted(self._summaries.glob("*.txt"), key=_natural_order)):
            entries = [json.loads(path.read_text(encoding="utf-8")) for path in listed]
            entries = [entry for entry in entries if (self._folder / entry[0]).exists()]
            _native.write_index(
                [(trace, self._folder / page, outcome) for trace, page, outcome in entries],
                self._folder,
            )
        return self._folder / "index.html"


def _remove_ranks_from(first: int, folder: Path) -> None:
    for path in folder.glob("rank*.*"):
        if (found := re.match(r"rank(\d+)\.", path.name)) and int(found[1]) >= first:
            path.unlink()


def _natural_order(path: Path) -> list[str | int]:
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name)]
