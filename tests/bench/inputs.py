"""Makes the benchmarks' large inputs."""

import gzip
import json
import pickle
import re
import shutil

from snapshots import block, entry, segment

# Ids must differ between the copies of a trace, and times must follow on.
NUMBER = re.compile(r'("(ts|id|[Ee]xternal id|correlation)": ?)(\d+)')
ID_STEP = 1 << 24


def read(source):
    raw = source.read_bytes()
    return (gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw).decode()


def minify(source, size, out):
    """Without any white space, and cut down to about `size` bytes if it is larger."""
    trace = json.loads(text := read(source))
    del trace["traceEvents"][len(trace["traceEvents"]) * 3 * size // 2 // len(text) :]
    out.write_text(json.dumps(trace, separators=(",", ":")))


def ranks(source, count, size, folder):
    """One grown trace under each rank's number."""
    folder.mkdir()
    grow(source, size, folder / "rank0.json")
    text = re.sub(r'"distributedInfo": ?\{', '"formerly": {', (folder / "rank0.json").read_text(), count=1)
    for rank in range(count):
        header = json.dumps({"distributedInfo": {"rank": rank, "world_size": count}})
        (folder / f"rank{rank}.json").write_text(header[:-1] + "," + text[text.index("{") + 1 :])


def grow(source, size, out):
    """Repeats a trace's events, in its producer's layout, until `out` has about `size` bytes."""
    text = read(source)
    first = text.index("[", text.find('"traceEvents"') + 1)
    events, end = json.JSONDecoder().raw_decode(text, first)
    times = [(event["ts"], event["ts"] + event.get("dur", 0)) for event in events if event.get("ph", "M") != "M"]
    length = int(max(last for _, last in times) - min(start for start, _ in times)) + 2
    body = text[first + 1 : end - 1].rstrip()
    pieces = NUMBER.split(body)
    numbers = [
        (int(value), length if key == "ts" else ID_STEP) for key, value in zip(pieces[2::4], pieces[3::4], strict=True)
    ]
    pieces[2::4] = [""] * len(numbers)
    with out.open("w", encoding="utf-8") as file:
        file.write(text[: first + 1])
        for copy in range(max(1, round(size / len(body)))):
            pieces[3::4] = [str(value + copy * step) for value, step in numbers]
            file.write("," * (copy > 0) + "".join(pieces))
        file.write(text[end - 1 :])


def compress(source, out):
    with source.open("rb") as plain, gzip.open(out, "wb", compresslevel=6) as packed:
        shutil.copyfileobj(plain, packed)


def damage(source, out):
    """Puts one of four faults into every hundredth event."""
    faults = [b'"note": "say "hi" now", ', b'"note": "C:\\dir", ', b'"note": nan, ', b'"note": , ']
    count = 0

    def sometimes(match):
        nonlocal count
        count += 1
        return match[0] if count % 100 else faults[count // 100 % len(faults)] + match[0]

    with source.open("rb") as clean, out.open("wb") as damaged:
        while chunk := clean.read(1 << 24):
            damaged.write(re.sub(rb'"ph": ?"', sometimes, chunk))


def dense_spans(count, out):
    """Ten threads of calls nested five deep, so that every lane is equally crowded."""
    call = "".join(
        f'{{"ph":"X","name":"level {depth} call %d","pid":1,"tid":{thread},"ts":%d,"dur":{90 - 15 * depth}}},\n'
        for thread in range(10)
        for depth in range(5)
    )
    with out.open("w") as file:
        file.write("[")
        for index in range(count // 50):
            file.write(call % ((index % 97, 100 * index) * 50))


def snapshot(size, out):
    """Like PyTorch's, its entries share their frames, of which each has about sixty."""
    native = [
        {"filename": "??", "line": 0, "name": f"c10::function{index}(at::Tensor const&)"} for index in range(2000)
    ]
    python = [{"filename": f"/work/model{index % 9}.py", "line": index, "name": "forward"} for index in range(500)]
    operators = [{"filename": "??", "line": 0, "name": f"at::_ops::op{index}::call()"} for index in range(40)]
    history = []
    for index in range(size // 1100):
        site = index * 7919 % 450
        stack = [*native[site * 4 : site * 4 + 45], operators[site % 40], *python[site : site + 14]]
        for action, number in [("alloc", index), ("free_requested", index - 50), ("free_completed", index - 50)]:
            if number >= 0:
                history.append(
                    {**entry(action, 2**46 + (number % 999 << 24), 512 << number % 13, stack), "time_us": 2**50 + index}
                )
    out.write_bytes(pickle.dumps({"segments": [segment(block("inactive", 2**34))], "device_traces": [history]}))
