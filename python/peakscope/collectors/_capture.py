"""The collectors that are options of the capture library."""

import os
from dataclasses import dataclass

from ._base import Collector, Setup


class Scopes(Collector):
    """Scopes, markers and steps. Every profile has them."""


@dataclass
class System(Collector):
    """CPU, memory, swap, disk and network, every `interval` seconds of the active steps."""

    interval: float = 0.5

    def configure(self, setup: Setup) -> None:
        if not 0.001 <= self.interval <= 86400:
            raise ValueError("the interval of the system counters is from a millisecond to a day")
        setup.counter_interval_ms = round(self.interval * 1000)


class Heap(Collector):
    """Every malloc and free. The program must run under `peakscope record --heap`."""

    def configure(self, setup: Setup) -> None:
        if os.environ.get("PEAKSCOPE_HEAP") != "1":
            raise ValueError(
                "the heap collector needs its preload library: run the program under peakscope record --heap"
            )
        setup.heap = setup.records_memory = True


class Cuda(Collector):
    """Kernels, copies and device memory, for programs that do not use PyTorch's profiler for them."""

    def configure(self, setup: Setup) -> None:
        setup.claim_cupti("the cuda collector")
        setup.cuda = setup.records_memory = True
