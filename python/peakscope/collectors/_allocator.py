import json
import os
import time
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import _devices
from .._markers import marker
from ._base import Collector, Setup

FOLDER = "allocator"


class _StepLog:
    """A trace of every step and the memory at its end, written as it goes. Chrome's format lets the array stay open."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("x", encoding="utf-8")
        self._file.write("[\n")
        self._step_start = time.time_ns() // 1000

    def add(self, number: int, levels: dict[int, tuple[int, int]]) -> None:
        now = max(time.time_ns() // 1000, self._step_start + 1)
        self._write(
            ph="X",
            name=f"ProfilerStep#{number}",
            ts=self._step_start,
            dur=now - self._step_start,
        )
        for gpu, (allocated, reserved) in levels.items():
            totals = {"Total Allocated": allocated, "Total Reserved": reserved}
            self._write(
                ph="i",
                name="[memory]",
                ts=now,
                args={"Device Type": 1, "Device Id": gpu, "Bytes": 0, **totals},
            )
        self._file.flush()
        self._step_start = now + 1

    def _write(self, **event: object) -> None:
        self._file.write(json.dumps({"pid": os.getpid(), "tid": 0, **event}) + ",\n")

    def close(self) -> None:
        self._file.close()


@dataclass
class Allocator(Collector):
    """Follows PyTorch's CUDA allocator outside the schedule, and dumps its history when memory runs out."""

    max_entries: int = 100_000

    def configure(self, setup: Setup) -> None:
        if _devices.torch_with_cuda() is None:
            raise ValueError("the allocator collector needs PyTorch with a GPU")
        setup.records_memory = True

    def start(self, setup: Setup) -> None:
        self._torch: Any = _devices.torch_with_cuda()
        folder = setup.out_dir / FOLDER
        folder.mkdir(exist_ok=True)
        stem, attempt = setup.stem, 1
        while (folder / f"{stem}.json").exists():
            attempt += 1
            stem = f"{setup.stem}.{attempt}"
        self._snapshot = folder / f"{stem}.oom.pickle"
        self._log: _StepLog | None = _StepLog(folder / f"{stem}.json")
        self._owns_history = False
        try:
            self._keep_history()
        except RuntimeError as error:  # Only PyTorch's native allocator keeps one.
            warnings.warn(f"there will be no snapshot if memory runs out: {error}", stacklevel=1)

    def _keep_history(self) -> None:
        self._torch.cuda.init()  # The allocator's tables are empty until then, and it does not check.
        if not self._torch._C._cuda_isHistoryEnabled():
            self._torch.cuda.memory._record_memory_history(max_entries=self.max_entries)
            self._owns_history = True
        # It runs before the exception lets go of the tensors, and also if the program catches that.
        self._torch._C._cuda_attach_out_of_memory_observer(self._dump_snapshot)

    def _dump_snapshot(self, *_: object) -> None:
        if self._log is None:  # An observer cannot be detached.
            return
        draft = self._snapshot.with_name(f".{self._snapshot.name}")
        try:
            self._torch.cuda.memory._dump_snapshot(str(draft))
            draft.replace(self._snapshot)
        except Exception as error:
            warnings.warn(f"no memory snapshot was written: {error}", stacklevel=1)

    def step(self, number: int) -> None:
        levels = {}
        for gpu in range(self._torch.cuda.device_count()):
            stats = self._torch.cuda.memory_stats_as_nested_dict(gpu)
            allocated, reserved = (
                stats[key]["all"]["current"] if stats else 0 for key in ("allocated_bytes", "reserved_bytes")
            )
            if reserved > 0:
                levels[gpu] = (allocated, reserved)
                marker(f"cuda:{gpu}").counter({"allocated (bytes)": allocated, "reserved (bytes)": reserved})
        if self._log is not None:
            self._log.add(number, levels)

    def finish(self, error: BaseException | None) -> None:
        log, self._log = self._log, None
        if log is not None:
            log.close()
        if self._owns_history:
            self._torch.cuda.memory._record_memory_history(enabled=None)
