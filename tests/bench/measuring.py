"""Times whole processes, and prints each figure beside its budget."""

import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
PEAKSCOPE = ROOT / "build/bin/peakscope"
WINDOW = ROOT / "build/bin/peakscope-gui"
WINDOW_BENCH = ROOT / "build/bin/window_bench"
CAPTURE_BENCH = ROOT / "build/bin/capture_bench"
PYTHON = ["env", f"PYTHONPATH={ROOT}/build/python", ROOT / "build-python/bin/python"]
GIGABYTE = 10**9


class Cost(NamedTuple):
    seconds: float
    memory: int


def run_once(command):
    # A child starts out as large as its parent, so a small program stands between this script and the one measured.
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        subprocess.run(
            ["time", "-f", "%M", "-o", usage.name, *command],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=True,
        )
        return Cost(time.perf_counter() - start, int(usage.read()) * 1024)


def measure(*command, runs=5, pick=statistics.median):
    os.sync()
    costs = [run_once(command) for _ in range(runs + 1)][1:]
    return Cost(pick(cost.seconds for cost in costs), statistics.median(cost.memory for cost in costs))


def report(work, value, unit, yardstick_name, yardstick, budget):
    verdict = "ok" if value <= budget * yardstick else "MISSED"
    ratio = f"{value / yardstick:7.2f} x {yardstick_name:<14}"
    print(f"  {work:<24}{value:9.3f} {unit:<3}{ratio} budget {budget:.2f}  {verdict}", flush=True)


def time_in_python(statement, *arguments, pick=statistics.median):
    """The seconds that it takes in a fresh interpreter, after the import."""
    program = (
        f"import peakscope, sys, time; start = time.perf_counter(); {statement}; print(time.perf_counter() - start)"
    )
    command = [*PYTHON, "-c", program, *arguments]
    return pick(float(subprocess.check_output(command, stderr=subprocess.DEVNULL)) for _ in range(5))
