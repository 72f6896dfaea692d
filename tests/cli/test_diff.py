import csv
import io
import json

import pytest

from simulated import Rank, write_ranks, write_trace

ALL_LIMITS = "peak-memory=5%,peak-reserved=1MiB,leak=0,step-time=5%"


@pytest.fixture
def before(tmp_path):
    return write_trace(tmp_path / "before.json")


@pytest.fixture
def after(tmp_path):
    return lambda **changes: write_trace(tmp_path / "after.json", **{"seed": 1, **changes})


@pytest.mark.parametrize("seed", range(1, 6))
def test_a_longer_healthy_twin_changes_nothing(peakscope, before, after, seed):
    twin = after(steps=20, seed=seed)
    answer = peakscope.json("diff", before, twin)
    assert answer["findings"] == ["No change stands out."]
    assert {row["status"] for row in answer["rows"]} == {"changed"}
    assert {row["calls_change"] for row in answer["rows"]} == {0}
    assert next(row for row in answer["rows"] if row["name"] == "gemm")["noise"] is True
    verdicts = peakscope.json("diff", before, twin, "--fail-on", ALL_LIMITS)["verdicts"]
    assert [verdict["outcome"] for verdict in verdicts] == ["held"] * 4
    assert "leave out" in verdicts[0]["message"]


def test_one_slower_operator_is_named(peakscope, before, after):
    slower = after(gemm=2600, steps=9)
    answer = peakscope.json("diff", before, slower)
    row = next(row for row in answer["rows"] if row["name"] == "aten::mm")
    assert (row["self_device_time_ns_change"], row["noise"]) == (pytest.approx(2_400_000, rel=0.1), False)
    assert any(finding.startswith("aten::mm") for finding in answer["findings"])
    assert "the step time grew" in peakscope("diff", before, slower, "--fail-on", "step-time=1ms", status=1).stderr


def test_a_higher_peak_is_explained_and_gated(peakscope, before, after):
    leaking = after(leak_bytes=1 << 20)
    answer = peakscope.json("diff", before, leaking)
    assert [(row["name"], row["bytes_change"]) for row in answer["peak_by_operator"]] == [("aten::clone", 6 << 20)]
    assert sum(row["bytes_change"] for row in answer["peak_by_category"]) == answer["devices"][0]["peak_bytes_change"]
    assert [row["name"] for row in answer["rows"] if row["status"] == "added"] == ["aten::clone"]
    assert "leak per step on cuda:0" in peakscope("diff", before, leaking, "--fail-on", "leak=1KiB", status=1).stderr
    peakscope("diff", before, leaking, "--fail-on", "peak-memory=150%", "--fail-on", "peak-memory=6MiB")
    peakscope("diff", before, leaking, "--fail-on", "peak-memory=149.9%", status=1)
    peakscope("diff", leaking, before, "--fail-on", "peak-memory=0,leak=0")


def test_stored_model_sizes_are_gated(peakscope, tmp_path):
    old, new = (
        write_trace(tmp_path / f"{size}.json", header={"peakscope": {"parameter_bytes": size}}) for size in (100, 200)
    )
    assert "size of the parameters grew" in peakscope("diff", old, new, "--fail-on", "peak-memory=5%", status=1).stderr


def test_trained_parameters_are_compared_only_with_their_like(peakscope, tmp_path):
    sizes = [{"parameter_bytes": 900, "trained_parameter_bytes": 100}, {"trained_parameter_bytes": 200}]
    old, new = (write_trace(tmp_path / f"{n}.json", header={"peakscope": each}) for n, each in enumerate(sizes))
    assert "trained parameters grew" in peakscope("diff", old, new, "--fail-on", "peak-memory=5%", status=1).stderr
    assert "not compared" in peakscope.json("diff", new, old, "--fail-on", "peak-memory=5%")["verdicts"][0]["message"]


@pytest.mark.parametrize(
    ("limit", "spoil", "cause"),
    [
        ("leak=0", lambda text: text.replace("ProfilerStep", "Other"), "three steps"),
        ("step-time=5%", lambda text: text.replace("ProfilerStep", "Other"), "steps"),
        ("peak-memory=5%", lambda text: text.replace("[memory]", "other"), "memory records"),
        ("peak-reserved=5%", lambda text: text.replace("Total Reserved", "other"), "reserved"),
        ("peak-memory=5%", lambda text: text[: len(text) // 2], "truncated"),
        ("peak-memory=5%", lambda text: "{? " + text[1:], "unreadable fields"),
        ("peak=5%", str, "no limit"),
        ("peak-memory=-5%", str, "no percentage"),
        ("step-time=5", str, "no time"),
    ],
)
def test_a_limit_that_cannot_be_evaluated_is_an_error(peakscope, before, after, limit, spoil, cause):
    spoilt = after()
    spoilt.write_text(spoil(spoilt.read_text()))
    assert cause in peakscope("diff", before, spoilt, "--fail-on", limit, status=2).stderr


def test_folders_compare_their_worst_rank(peakscope, tmp_path):
    old = write_ranks(tmp_path / "old", [Rank(activation_bytes=2 << 20), Rank(), Rank()])
    moved = write_ranks(tmp_path / "moved", [Rank(), Rank(activation_bytes=2 << 20), Rank()])
    grown = write_ranks(tmp_path / "grown", [Rank(), Rank(activation_bytes=3 << 20), Rank()])
    assert peakscope.json("diff", old, moved, "--fail-on", "peak-memory=0")["devices"][0]["peak_bytes_change"] == 0
    assert "cuda:1 of rank 1" in peakscope("diff", old, grown, "--fail-on", "peak-memory=5%", status=1).stderr
    (grown / "worker2.json").unlink()
    assert "lacks rank 1" in peakscope("diff", old, grown, "--fail-on", "peak-memory=5%", status=2).stderr


def test_names_stay_text_in_every_format(peakscope, before, after):
    name = "=a|b <i>@team [x](http://y)"
    odd = after(loader=30_000)
    odd.write_text(odd.read_text().replace("enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", name))
    assert (
        r"| =a\|b \<i\>@<!---->team \[x\](http:\//y) |" in peakscope("diff", before, odd, "--format", "markdown").stdout
    )
    assert (
        next(csv.DictReader(io.StringIO(peakscope("diff", before, odd, "--format", "csv").stdout)))["name"]
        == f"'{name}"
    )
    assert (
        json.loads(peakscope("diff", before, odd, "--format", "json", "-o", "d.html").stdout)["rows"][0]["name"] == name
    )
    assert "<i>" not in (peakscope.folder / "d.html").read_text()


def rewrite(path, change):
    trace = json.loads(path.read_text())
    trace["traceEvents"] = change(trace["traceEvents"])
    path.write_text(json.dumps(trace))
    return path


def test_a_rank_that_lacks_the_figure_is_not_covered_by_the_others(peakscope, tmp_path):
    old, new = (write_ranks(tmp_path / name, [Rank()] * 3) for name in ("old", "new"))
    assert "lacks rank 1" in peakscope("diff", old, new / "worker3.json", "--fail-on", "step-time=5%", status=2).stderr
    rewrite(new / "worker1.json", lambda events: [event for event in events if event["name"] != "[memory]"])
    assert "rank 2 of" in peakscope("diff", old, new, "--fail-on", "peak-memory=5%", status=2).stderr


def test_a_folder_shows_the_rows_of_the_rank_that_the_others_wait_for(peakscope, tmp_path):
    old = write_ranks(tmp_path / "old", [Rank(activation_bytes=2 << 20), Rank(), Rank()])
    new = write_ranks(tmp_path / "new", [Rank(activation_bytes=2 << 20), Rank(gemm=3000), Rank()])
    answer = peakscope.json("diff", old, new)
    assert (answer["runs"][1]["rank"], answer["runs"][1]["memory_rank"]) == (1, 0)
    assert {row["name"] for row in answer["rows"][:2]} == {"aten::mm", "gemm"}
    assert "rank 1 is the slowest" in peakscope("diff", old, new, "--fail-on", "step-time=5%", status=1).stderr


def test_a_few_bytes_on_another_gpu_do_not_mismatch_the_devices(peakscope, tmp_path):
    old, new = (write_ranks(tmp_path / name, [Rank()] * 2) / "worker1.json" for name in ("old", "new"))
    stray = {"ph": "i", "name": "[memory]", "ts": 1e6, "args": {"Device Type": 1, "Device Id": 0, "Bytes": 512}}
    peakscope("diff", old, rewrite(new, lambda events: [stray, *events]), "--fail-on", "peak-memory=0")


def write_steps(path, works, levels=None, rest=1):
    """Each step has a list of the lengths of its calls, and a level of memory at its end."""
    events, now, level = [], 1, 0
    for step, calls in enumerate(works):
        events.append({"ph": "X", "name": f"ProfilerStep#{step}", "ts": now, "dur": sum(calls) + rest})
        for length in calls:
            events.append({"ph": "X", "name": "work", "ts": now, "dur": length})
            now += length
        if levels:
            events.append({"ph": "i", "name": "[memory]", "ts": now, "args": {"Bytes": levels[step] - level}})
            level = levels[step]
        now += rest + 1
    path.write_text(json.dumps(events))
    return path


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ([[55_000], [5000], [5100], [5050]], [[65_000], [15_000], [15_100], [15_050]]),
        ([[500]] * 12, [[500], [500], [500, 9000]] * 4),
    ],
)
def test_a_slow_first_step_or_a_rare_call_hides_nothing(peakscope, tmp_path, old, new):
    findings = peakscope.json("diff", write_steps(tmp_path / "a.json", old), write_steps(tmp_path / "b.json", new))[
        "findings"
    ]
    assert any(finding.startswith("work") for finding in findings)


@pytest.mark.parametrize(
    ("levels", "status"), [([1, 9, 1, 9, 1, 9], 0), ([1, 1, 9, 1, 1, 1], 0), ([1, 1, 1, 50, 50, 50, 99, 99], 1)]
)
def test_only_growth_that_lasts_is_a_leak(peakscope, tmp_path, levels, status):
    flat = write_steps(tmp_path / "a.json", [[10]] * 6, [1] * 6)
    peakscope(
        "diff",
        flat,
        write_steps(tmp_path / "b.json", [[10]] * len(levels), levels),
        "--fail-on",
        "leak=0",
        status=status,
    )


@pytest.mark.parametrize(("steps", "status"), [(2, 2), (3, 1)])
def test_what_follows_the_last_step_is_no_step_of_a_leak(peakscope, tmp_path, steps, status):
    flat = write_steps(tmp_path / "a.json", [[1000]] * 6, [1] * 6)
    cut = write_steps(tmp_path / "b.json", [[1000]] * steps + [[]], [*range(1, steps + 1), steps])
    peakscope("diff", flat, cut, "--fail-on", "leak=0", status=status)


@pytest.mark.parametrize("later", [[10_000], []])
def test_one_more_call_does_not_bring_a_slow_first_step_into_the_figure(peakscope, tmp_path, later):
    old = write_steps(tmp_path / "a.json", [[80_000]] + [later] * 4, rest=10_000)
    new = write_steps(tmp_path / "b.json", [[80_000], [*later, 1]] + [later] * 3, rest=10_000)
    assert peakscope.json("diff", old, new)["findings"] == ["No change stands out."]


def write_gpus(path, sizes, rank=0):
    path.parent.mkdir(exist_ok=True)
    records = [{"Device Type": 1, "Device Id": gpu, "Bytes": size << 20} for gpu, size in sizes.items()]
    events = [{"ph": "i", "name": "[memory]", "ts": 1, "args": args} for args in records]
    path.write_text(json.dumps({"distributedInfo": {"rank": rank}, "traceEvents": events}))
    return path


@pytest.mark.parametrize(
    ("old", "new", "changes", "status"),
    [
        ({0: 9, 1: 1000}, {0: 11, 1: 1000}, {"cuda:0": 2, "cuda:1": 0}, 0),
        ({0: 1000, 1: 500}, {0: 500, 1: 1000}, {"cuda:0": -500, "cuda:1": 500}, 1),
        ({0: 1000, 1: 1}, {0: 1, 1: 1000}, {"cuda:0": 0, "cuda:1": 0}, 0),
        ({0: 1000, 1: 500}, {0: 1000, 2: 500}, {"cuda:0": 0, "cuda:2": 0}, 0),
    ],
)
def test_gpus_pair_up_by_number_unless_the_runs_used_different_ones(peakscope, tmp_path, old, new, changes, status):
    paths = write_gpus(tmp_path / "a.json", old), write_gpus(tmp_path / "b.json", new)
    assert {
        row["device"]: row["peak_bytes_change"] >> 20 for row in peakscope.json("diff", *paths)["devices"]
    } == changes
    peakscope("diff", *paths, "--fail-on", "peak-memory=50%", status=status)


def test_the_tables_of_folders_pair_gpus_as_their_verdict_does(peakscope, tmp_path):
    for rank in range(2):
        write_gpus(tmp_path / f"a/{rank}.json", {0: 1000, 1: 500}, rank)
        write_gpus(tmp_path / f"b/{rank}.json", {0: 500, 1: 1000}, rank)
    answer = peakscope.json("diff", "a", "b", "--fail-on", "peak-memory=0")
    assert [row["peak_bytes_change"] for row in answer["devices"]] == [0, 0]


def test_the_slowest_rank_does_not_depend_on_the_names_of_the_files(peakscope, tmp_path):
    for folder, names in {"a": "0123", "b": "3210"}.items():
        (tmp_path / folder).mkdir()
        for rank, name in enumerate(names):
            path = write_steps(tmp_path / folder / f"{name}.json", [[1000 + 40 * rank]] * 3)
            path.write_text(
                json.dumps({"distributedInfo": {"rank": rank}, "traceEvents": json.loads(path.read_text())})
            )
    assert [run["rank"] for run in peakscope.json("diff", "a", "b")["runs"]] == [3, 3]
