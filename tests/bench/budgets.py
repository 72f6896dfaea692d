#!/usr/bin/env python3
"""Measure each speed and memory budget beside its yardstick: whole process, warm cache, median of five."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import inputs

ROOT = Path(__file__).resolve().parents[2]
PEAKSCOPE = ROOT / "build/bin/peakscope"
WINDOW = ROOT / "build/bin/peakscope-gui"
WINDOW_BENCH = ROOT / "build/bin/window_bench"
CAPTURE_BENCH = ROOT / "build/bin/capture_bench"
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


def measure(*command):
    os.sync()
    runs = [run_once(command) for _ in range(6)][1:]
    return Cost(statistics.median(run.seconds for run in runs), statistics.median(run.memory for run in runs))


def report(work, value, unit, yardstick_name, yardstick, budget):
    verdict = "ok" if value <= budget * yardstick else "MISSED"
    ratio = f"{value / yardstick:7.2f} x {yardstick_name:<14}"
    print(f"  {work:<24}{value:9.3f} {unit:<3}{ratio} budget {budget:.2f}  {verdict}", flush=True)


def reads_whole(ztracing, trace):
    """It drops events that it cannot parse without a word, and is then quick for the wrong reason."""
    theirs = int(re.search(r"Event Count\W+(\d+)", subprocess.check_output([ztracing, "summary", trace], text=True))[1])
    ours = json.loads(subprocess.check_output([PEAKSCOPE, "info", trace, "--format", "json"]))["spans"]
    if theirs < ours:
        print(f"  ztracing is not timed: it finds {theirs:,} events, where the spans alone are {ours:,}")
    return theirs >= ours


def measure_peers(options, trace, table, scratch):
    if options.ztracing and not reads_whole(options.ztracing, trace):
        options = argparse.Namespace(ztracing=None, perfetto=options.perfetto)
    query = scratch / "query.sql"
    query.write_text("select name, count(*), sum(dur) from slice group by name order by 3 desc limit 20")
    for name, command in [
        ("ztracing", [options.ztracing, "aggregate", trace]),
        ("Perfetto", [options.perfetto, "-q", query, trace]),
    ]:
        if command[0]:
            peer = measure(*command)
            print(f"  {name:<24}{peer.seconds:9.3f} s  {peer.memory / 1e6:7.0f} MB")
            report("table", table.seconds, "s", name, peer.seconds, 0.5)


def time_window(trace):
    return json.loads(subprocess.check_output([WINDOW_BENCH, trace], stderr=subprocess.DEVNULL))


def measure_window(trace, table, scratch):
    window = measure(WINDOW, trace, "--screenshot", scratch / "window.png")
    report("first picture, as a PNG", window.seconds, "s", "table", table.seconds, 1.5)
    report("window's peak memory", window.memory / 1e6, "MB", "the file", trace.stat().st_size / 1e6, 0.5)
    times = time_window(trace)
    report("a selection's table", times["selection"] * 1000, "ms", "200 ms", 200, 1)
    report("frame, 95th percentile", times["frame"] * 1000, "ms", "16 ms", 16, 1)


def measure_frames(scratch):
    print("10 million spans, filling a window of 1920 x 1080")
    inputs.dense_spans(10_000_000, scratch / "trace.json")
    report("frame, 95th percentile", time_window(scratch / "trace.json")["frame"] * 1000, "ms", "16 ms", 16, 1)


def measure_trace(source, options, scratch):
    trace, other = scratch / "trace.json", scratch / "other"
    inputs.grow(source, GIGABYTE, trace)
    size = trace.stat().st_size
    md5 = measure("md5sum", trace).seconds
    print(f"{source.name}, grown to {size / 1e9:.2f} GB; md5sum takes {md5:.3f} s")
    table = measure(PEAKSCOPE, "table", trace)
    report("table", table.seconds, "s", "md5sum", md5, 0.5)
    report("peak memory", table.memory / 1e6, "MB", "the file", size / 1e6, 0.3 + 30e6 / size)
    inputs.compress(trace, other)
    report("table, gzipped", measure(PEAKSCOPE, "table", other).seconds, "s", "md5sum", md5, 0.7)
    for command, *more in [["info"], ["memory"], ["report", "-o", scratch / "report.html"]]:
        report(command, measure(PEAKSCOPE, command, trace, *more).seconds, "s", "table", table.seconds, 1.5)
    report("size of the report", (scratch / "report.html").stat().st_size / 1e6, "MB", "3 MB", 3, 1)
    inputs.damage(trace, other)
    report("table, 1% damaged", measure(PEAKSCOPE, "table", other).seconds, "s", "table", table.seconds, 3)
    measure_window(trace, table, scratch)
    measure_peers(options, trace, table, scratch)
    if options.ten_gigabytes:
        inputs.grow(source, 10 * size, trace)
        large = measure(PEAKSCOPE, "table", trace)
        report("table, 10 GB", large.seconds, "s", "1 GB", table.seconds, 11)
        report("peak memory, 10 GB", large.memory / 1e6, "MB", "1 GB", table.memory / 1e6, 11)


def measure_small_trace(scratch):
    trace = ROOT / "tests/data/threads_fork.json.gz"
    print(f"{trace.name}, about 100 KB of JSON")
    page = ["report", trace, "-o", scratch / "small.html"]
    for arguments in [["table", trace], ["memory", trace], page]:
        report(arguments[0], measure(PEAKSCOPE, *arguments).seconds * 1000, "ms", "15 ms", 15, 1)
    added = measure(PEAKSCOPE, *page, "--png").seconds - measure(PEAKSCOPE, *page).seconds
    report("what --png adds", added, "s", "0.3 s", 0.3, 1)


def measure_snapshot(scratch):
    path = scratch / "snapshot.pickle"
    inputs.snapshot(GIGABYTE // 8, path)
    timed_load = "import pickle,sys,time; t=time.time(); s=pickle.load(open(sys.argv[1],'rb')); print(time.time()-t)"
    load = statistics.median(float(subprocess.check_output([sys.executable, "-c", timed_load, path])) for _ in range(5))
    print(f"A generated snapshot of {path.stat().st_size / 1e6:.0f} MB; pickle.load takes {load:.3f} s")
    report("memory", measure(PEAKSCOPE, "memory", path).seconds, "s", "pickle.load", load, 1)


def time_loop(wrapper, *arguments):
    """The nanoseconds for each turn, and the resident bytes."""
    runs = []
    for _ in range(5):
        os.sync()
        output = subprocess.check_output(
            [*wrapper, CAPTURE_BENCH, *map(str, arguments)], stderr=subprocess.DEVNULL, text=True
        )
        runs.append(tuple(map(float, output.split("result ")[1].split()[:2])))
    return sorted(runs)[2]


def measure_capture(scratch):
    capture = scratch / "capture.pks"
    scopes = [PEAKSCOPE, "record", "--force", "-o", capture, "--"]
    heap = [*scopes[:-1], "--heap", "--"]
    heaptrack = ["heaptrack", "--raw", "-o", scratch / "heaptrack"]
    for threads in (2, 1):
        print(f"The capture library, on {threads} of its threads at once")
        plain = time_loop([], "malloc", threads, 2_000_000)[0]
        added = [time_loop(wrapper, "malloc", threads, 2_000_000)[0] - plain for wrapper in (heap, heaptrack)]
        report("added to malloc and free", added[0], "ns", "heaptrack's", added[1], 0.5)
        report("a scope, not recording", time_loop([], "scope", threads, 10**8)[0], "ns", "2 ns", 2, 1)
        clock = time_loop([], "clock", threads, 10**7)[0]
        report("a scope", time_loop(scopes, "scope", threads, 10**7)[0], "ns", "2 clock reads", clock, 1.4)
    report("reading 10 M scopes", measure(PEAKSCOPE, "info", capture).seconds, "s", "0.5 s", 0.5, 1)
    report("memory, 100 M scopes", time_loop(scopes, "scope", 1, 10**8)[1] / 1e6, "MB", "32 MB", 32, 1)


def main():
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "traces", nargs="*", type=Path, default=[ROOT / "samples/training.json.gz"], help="traces to grow to 1 GB"
    )
    parser.add_argument("--ztracing", metavar="PATH", help="ztracing's command-line program, to time beside")
    parser.add_argument("--perfetto", metavar="PATH", help="Perfetto's trace_processor_shell, to time beside")
    parser.add_argument("--ten-gigabytes", action="store_true", help="also grow each trace to 10 GB")
    parts = ["traces", "frames", "small", "snapshot", "capture"]
    parser.add_argument("--only", choices=parts, action="append", help="measure just this part")
    options = parser.parse_args()
    others = {
        "frames": measure_frames,
        "small": measure_small_trace,
        "snapshot": measure_snapshot,
        "capture": measure_capture,
    }
    with tempfile.TemporaryDirectory() as scratch:
        for part in options.only or parts:
            if part in others:
                others[part](Path(scratch))
            else:
                for source in options.traces:
                    measure_trace(source, options, Path(scratch))


if __name__ == "__main__":
    main()
