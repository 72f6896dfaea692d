"""Traces of shapes that real producers write, and that the reader's common case does not cover."""

import subprocess
from functools import partial

import inputs


def _repeat(make_chunk, size, out, separator=",\n"):
    """`make_chunk` gives the events of one step, as text."""
    with out.open("w") as file:
        written = file.write('{"traceEvents":[')
        for step in range(size):
            written += file.write(separator * (step > 0) + separator.join(make_chunk(step)))
            if written >= size:
                break
        file.write("]}")


PLACE = '"pid":4242,"tid":4242'


def _span(name, category, start, length, args=""):
    times = f'"ts":{start}.125,"dur":{length}.5'
    return f'{{"ph":"X","cat":"{category}","name":"{name}",{PLACE},{times},"args":{{{args}}}}}'


def _record(time, args):
    return f'{{"ph":"i","cat":"cpu_instant_event","s":"t","name":"[memory]",{PLACE},"ts":{time},"args":{{{args}}}}}'


def _start(step):
    return 1_700_000_000_000 + 1000 * step


def begin_and_end(step):
    place = f'"cat":"toplevel","pid":1,"tid":{step % 8}'
    for call in range(10):
        names = [f"Module{depth}::function{(step + call) % 50}" for depth in range(5)]
        for index, (phase, name) in enumerate([("B", name) for name in names] + [("E", name) for name in names[::-1]]):
            yield f'{{"ph":"{phase}","name":"{name}",{place},"ts":{_start(step) + 20 * call + index}}}'


def memory_records(step):
    yield _span(
        f"ProfilerStep#{step // 1000}" if step % 1000 == 0 else "forward",
        "user_annotation",
        _start(step),
        999_998 if step % 1000 == 0 else 998,
    )
    for index in range(100):
        if index % 20 == 0:
            yield _span(f"aten::op{(step + index) % 37}", "cpu_op", _start(step) + 5 * index, 99)
        block, level = min(index, 99 - index), min(index + 1, 99 - index)
        size, address = 65536 if index < 50 else -65536, (1 << 46) + ((step % 64 * 50 + block) << 16)
        totals = f'"Total Reserved":1073741824,"Total Allocated":{level << 16}'
        yield _record(_start(step) + 5 * index + 1, f'{totals},"Bytes":{size},"Addr":{address},"Device Type":1')


def deep_stacks(step):
    for depth in range(200):
        line = (step * 7 % 31 if depth > 190 else 0) + depth
        args = f'"Python id":{200 * step + depth},"Python parent id":{200 * step + depth - 1}'
        yield _span(f"model/layers.py({line}): forward", "python_function", _start(step) + depth, 900 - 2 * depth, args)
    yield _span("aten::mm", "cpu_op", _start(step) + 300, 20)
    for time, size in [(301, 4096), (302, -4096)]:
        yield _record(_start(step) + time, f'"Bytes":{size},"Addr":64')


def distinct_names(step):
    for index in range(100):
        name = f"Compiling src/module_{step}/translation_unit_{index}.cpp" if index % 10 else "Link"
        yield _span(name, "action processing", _start(step) + 10 * index, 8, '"mnemonic":"CppCompile"')


def one_line(source, size, out):
    """A real trace, as json.dump writes it."""
    inputs.minify(source, size, out)
    inputs.grow(out, size, out)


def capture(programs, size, out):
    """Scopes take 16 bytes each."""
    record = [programs / "peakscope", "record", "--force", "-o", out, "--"]
    subprocess.run(
        [*record, programs / "capture_bench", "scope", "1", str(size // 16)], check=True, capture_output=True
    )


def all_shapes(source, programs):
    """Each takes a size and a path."""
    generated = [begin_and_end, memory_records, deep_stacks, distinct_names]
    return {
        **{make.__name__: partial(_repeat, make) for make in generated},
        "one_line": partial(one_line, source),
        "snapshot": inputs.snapshot,
        "capture": partial(capture, programs),
    }
