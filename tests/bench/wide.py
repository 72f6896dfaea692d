"""Every analysis, through every interface, on each shape and size. It prints a row for each, with `!` on a miss."""

import json
import shutil
import subprocess
from functools import partial

import inputs
import measuring
import shapes
from measuring import GIGABYTE, PEAKSCOPE, ROOT, WINDOW

# A virtual machine may give its free memory back to the host, after which touching it again takes seconds a gigabyte.
# That strikes runs at random and would decide the ratios between commands, so the fastest of five counts here.
measure = partial(measuring.measure, pick=min)
time_in_python = partial(measuring.time_in_python, pick=min)

SMALL = 100_000
COLUMNS = ["table", "gzipped", "memory", "gpu", "diff", "report", "window", "Python", "MB"]


def cell(value, budget, digits=2):
    return f"{value:8.{digits}f}{'!' if value > budget else ' '}"


def time_each(trace, scratch):
    """In seconds, in the order of COLUMNS, and the bytes of the table."""
    table = measure(PEAKSCOPE, "table", trace)
    commands = [
        ["table", trace.with_suffix(".gz")],
        ["memory", trace],
        ["gpu", trace],
        ["diff", trace, trace],
        ["report", trace, "-o", scratch / "r.html"],
    ]
    packed, memory, gpu, diff, report = (measure(PEAKSCOPE, *command).seconds for command in commands)
    window = measure(WINDOW, trace, "--screenshot", scratch / "window.png").seconds
    python = time_in_python("peakscope.load(sys.argv[1]).table(limit=20)", trace)
    return [table.seconds, packed, memory, gpu, diff / 2, report, window, python], table.memory


def measure_shape(name, trace, scratch):
    size = trace.stat().st_size
    (table, packed, *others, window, python), memory = time_each(trace, scratch)
    if size < 10 * SMALL:
        cells = [cell(1000 * seconds, 15, 1) for seconds in (table, packed, *others)]
        cells += [cell(1000 * window, 315, 0), cell(1000 * python, 15, 1)]
    else:
        md5 = measure("md5sum", trace).seconds
        cells = [
            cell(table / md5, 0.5),
            cell(packed / md5, 0.7),
            *(cell(each / table, 1.5) for each in (*others, window)),
        ]
        cells.append(cell(python / table, 1.1))
    facts = json.loads(
        subprocess.check_output([PEAKSCOPE, "info", trace, "--format", "json"], stderr=subprocess.DEVNULL)
    )
    events = facts["spans"] * (2 if name == "begin_and_end" else 1) + facts["memory_events"]
    allowed = max(0.3 * size, 48 * events) + 30e6
    print(
        f"{name:<16}{size / 1e6:7.1f} MB{table:7.3f} s",
        *cells,
        cell(memory / 1e6, allowed / 1e6, 0),
        sep="",
        flush=True,
    )


def measure_small_files(scratch):
    (folder := scratch / "many").mkdir()
    for number in range(500):
        shutil.copy(ROOT / "tests/data/threads_fork.json.gz", folder / f"{number}.json.gz")
    command = measure(PEAKSCOPE, "report", folder, "-o", scratch / "reports").seconds
    python = time_in_python("peakscope.batch(*sys.argv[1:])", folder, scratch / "reports")
    print(f"500 files of 146 KB, in ms for each: report{cell(2 * command, 15)} batch{cell(2 * python, 15)}")


def measure_all(source, scratch):
    print("100 KB in ms. Larger: table and gzipped as multiples of md5sum, the others of table, diff for each trace.")
    print(" " * 35, *(f"{name:>8} " for name in COLUMNS), sep="")
    for size in (SMALL, GIGABYTE // 10, GIGABYTE):
        for name, make in shapes.all_shapes(source, PEAKSCOPE.parent).items():
            make(size, trace := scratch / "trace.data")
            inputs.compress(trace, trace.with_suffix(".gz"))
            measure_shape(name, trace, scratch)
    measure_small_files(scratch)
