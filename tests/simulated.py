"""Simulates data-parallel training, in which a host runs ahead of its GPU, and writes each rank's trace."""

import json
import random
from dataclasses import dataclass, field

BASE_TIME = 1_700_000_000 * 10**9


@dataclass
class Rank:
    """Times are microseconds. The defaults are healthy: the GPU always has work queued."""

    loader: int = 100
    stray_sync: bool = False
    gemm: int = 2000
    activation_bytes: int = 1 << 20
    leak_bytes: int = 0
    clock_offset: int = 0
    header: dict = field(default_factory=dict)


class Process:
    def __init__(self, rank, number, seed):
        self.rank, self.number, self.random = rank, number, random.Random(seed * 1000 + number)
        self.events, self.host, self.gpu, self.launches, self.allocated = [], 1e6, 1e6, 0, 0

    def add(self, name, category, start, end, **args):
        place = {"pid": self.number % 2, "tid": 7} if category == "kernel" else {"pid": 40, "tid": 40}
        times = {"ts": round(start + self.rank.clock_offset, 3), "dur": round(end - start, 3)}
        self.events.append({"ph": "X", "cat": category, "name": name, **place, **times, "args": args})

    def jitter(self, time):
        return time * self.random.uniform(0.98, 1.02)

    def spend(self, name, time, category="cpu_op"):
        start, self.host = self.host, self.host + self.jitter(time)
        self.add(name, category, start, self.host)

    def launch(self, operator):
        """Returns when the GPU could start the work."""
        self.launches += 1
        self.add("cudaLaunchKernel", "cuda_runtime", self.host + 10, self.host + 15, correlation=self.launches)
        self.spend(operator, 30)
        return max(self.gpu + 1, self.host)

    def run(self, kernel, start, end, **args):
        self.add(kernel, "kernel", start, end, device=self.number % 2, correlation=self.launches, **args)
        self.gpu = end

    def wait_for_gpu(self, operator, until):
        start, self.host = self.host, max(self.host, until) + 5
        self.add("cudaStreamSynchronize", "cuda_runtime", start + 1, self.host - 1)
        self.add(operator, "cpu_op", start, self.host)

    def allocate(self, size, address):
        self.allocated += size
        args = {"Device Type": 1, "Device Id": self.number % 2, "Bytes": size, "Addr": address}
        args |= {"Total Allocated": self.allocated, "Total Reserved": 2 * self.rank.activation_bytes + (64 << 20)}
        self.add("[memory]", "cpu_instant_event", self.host - 2, self.host - 2, **args)
        self.events[-1]["ph"] = "i"

    def compute(self, step):
        self.spend("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", self.rank.loader, "user_annotation")
        for layer in range(4):
            start = self.launch("aten::mm")
            self.allocate(self.rank.activation_bytes, 1 + layer)
            self.run("gemm", start, start + self.jitter(self.rank.gemm))
            if self.rank.stray_sync:
                self.wait_for_gpu("aten::item", self.gpu)
            self.spend(f"<built-in method log of object at {id(self) + step:#x}>", 400)
        if self.rank.leak_bytes:
            self.spend("aten::clone", 10)
            self.allocate(self.rank.leak_bytes, 100 + step)
        for layer in range(4):
            self.allocate(-self.rank.activation_bytes, 1 + layer)


def simulate(ranks, steps=6, seed=0):
    processes = [Process(rank, number, seed) for number, rank in enumerate(ranks)]
    for step in range(steps):
        begins = [(process.host, process.gpu) for process in processes]
        for process in processes:
            process.compute(step)
        starts = [process.launch("nccl:all_reduce") for process in processes]
        for process, start, (begin, earlier_work) in zip(processes, starts, begins, strict=True):
            group = {"Collective name": "allreduce", "Process Group Name": "0"}
            process.run("ncclKernel_AllReduce", start, max(starts) + 100 + process.random.random(), **group)
            # The launch queue is one step deep.
            process.spend("aten::add_", max(10, earlier_work - process.host))
            process.add(f"ProfilerStep#{step}", "user_annotation", begin, process.host)
    return [
        {
            "distributedInfo": {"rank": process.number, "world_size": len(ranks)},
            "baseTimeNanoseconds": BASE_TIME,
            **process.rank.header,
            "traceEvents": process.events,
        }
        for process in processes
    ]


def write_trace(path, steps=6, seed=0, **faults):
    path.write_text(json.dumps(simulate([Rank(**faults)], steps, seed)[0]))
    return path


def write_ranks(folder, ranks, steps=6, seed=0):
    """The files' names do not follow the ranks."""
    folder.mkdir()
    for number, trace in enumerate(simulate(ranks, steps, seed)):
        (folder / f"worker{len(ranks) - number}.json").write_text(json.dumps(trace))
    return folder
