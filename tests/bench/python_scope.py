"""Print the nanoseconds of a recorded scope, and those of record_function, which is cheapest while nothing records."""

import json
import statistics
import sys
import timeit

import peakscope
import torch


def nanoseconds(context):
    names = {"peakscope": peakscope, "torch": torch}
    return statistics.median(timeit.repeat(f'with {context}("x"): pass', globals=names, number=100_000)) * 1e4


with peakscope.profile(sys.argv[1], collectors=[], report=False, overwrite=True):
    ours = nanoseconds("peakscope.scope")
print(json.dumps([ours, nanoseconds("torch.profiler.record_function")]))
