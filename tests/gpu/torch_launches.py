"""Print the nanoseconds that torch.profiler adds to a launch, with GPU activity alone switched on."""

import time

import torch


def time_launches(count=100_000):
    cell = torch.zeros(1, device="cuda")
    torch.cuda.synchronize()
    start = time.perf_counter_ns()
    for _ in range(count):
        cell.add_(1)
    torch.cuda.synchronize()
    return (time.perf_counter_ns() - start) // count


plain = min(time_launches() for _ in range(3))
with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]):
    profiled = time_launches()
print(profiled - plain)
