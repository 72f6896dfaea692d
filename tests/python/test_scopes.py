import asyncio
import inspect
import pickle
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import peakscope
import pytest
from peakscope import Action


def rows_of(profile):
    return {row["name"]: row for row in peakscope.load(profile.traces[0]).table()}


@pytest.fixture
def recording(tmp_path):
    return peakscope.profile(tmp_path, collectors=[], report=False)


@peakscope.scope
def factorial(n: int, *, unused: str = "") -> int:
    """Decorated before any profile exists."""
    return n * factorial(n - 1) if n else 1


def test_a_decorated_function_is_unchanged_and_safe_under_threads_and_recursion(recording):
    assert (factorial(3), factorial.__doc__) == (6, "Decorated before any profile exists.")
    assert str(inspect.signature(factorial)) == "(n: int, *, unused: str = '') -> int"
    with recording, ThreadPoolExecutor(4) as pool:
        assert set(pool.map(factorial, [5] * 200)) == {120}
    assert rows_of(recording)["factorial"]["calls"] == 1200


def test_every_form_of_the_decorator(recording):
    class Shapes:
        @peakscope.scope()
        def method(self):
            return 1

        @peakscope.scope("named")
        @staticmethod
        def static():
            raise KeyError

        @peakscope.annotate("coloured", color="red")
        @classmethod
        def of_class(cls):
            return cls

    with recording:
        assert (Shapes().method(), Shapes.of_class()) == (1, Shapes)
        with pytest.raises(KeyError):
            Shapes().static()
    assert set(rows_of(recording)) == {Shapes.method.__qualname__, "named", "coloured", "ProfilerStep*"}
    with pytest.raises(TypeError, match="a name or a function"):
        peakscope.scope(3)


def test_a_generator_is_timed_only_while_it_runs(recording):
    @peakscope.scope("echo")
    def echo():
        try:
            while True:
                time.sleep(0.01)
                yield (yield "ready")
        except KeyError:
            return "done"

    assert inspect.isgeneratorfunction(echo)
    with recording:
        generator = echo()
        assert next(generator) == "ready"
        time.sleep(0.3)
        assert generator.send(7) == 7
        with pytest.raises(StopIteration, match="done"):
            generator.throw(KeyError())
    assert 0.01e9 <= rows_of(recording)["echo"]["cpu_time_ns"] < 0.3e9


def test_a_generator_closes_and_keeps_no_item_alive():
    closed = []

    @peakscope.scope
    def batches():
        try:
            yield {1}
        finally:
            closed.append(True)

    generator = batches()
    item = weakref.ref(next(generator))
    assert item() is None
    generator.close()
    assert closed == [True]


def test_coroutines_that_interleave_keep_their_own_times(recording):
    @peakscope.scope("short")
    async def short():
        await asyncio.sleep(0.02)
        return 1

    @peakscope.scope("long")
    async def long():
        await asyncio.sleep(0.3)
        yield 2

    async def drain():
        return [item async for item in long()]

    async def both():
        return await asyncio.gather(short(), drain())

    assert inspect.iscoroutinefunction(short)
    assert inspect.isasyncgenfunction(long)
    with recording:
        assert asyncio.run(both()) == [1, [2]]
    rows = rows_of(recording)
    assert 0.019e9 < rows["short"]["max_time_ns"] < 0.29e9 < rows["long"]["max_time_ns"]


def test_overlapping_calls_of_one_coroutine_keep_their_own_times(recording):
    @pickle.loads(pickle.dumps(peakscope.scope("job")))
    async def job():
        await asyncio.sleep(0.2)

    async def overlap():
        first = asyncio.create_task(job())
        await asyncio.sleep(0.15)
        await asyncio.gather(first, job())

    with recording, peakscope.annotate(color="red"):
        asyncio.run(overlap())
    assert rows_of(recording)["job"]["min_time_ns"] > 0.19e9


def test_markers_follow_their_actions(tmp_path):
    usual, active = peakscope.marker("usual", instant_on_start=True), peakscope.marker("active", actions=Action.ACTIVE)
    assert peakscope.marker("usual") is usual
    with pytest.raises(ValueError, match="other settings"):
        peakscope.marker("usual", actions=Action.SKIP)
    with peakscope.profile(tmp_path, schedule=peakscope.schedule(wait=1, active=2), collectors=[]) as profile:
        for _ in range(4):
            usual.start()
            with pytest.raises(RuntimeError, match="started already"):
                usual.start()
            assert active()(lambda: 5)() == 5
            usual.counter({"a": 1, "b": 2})
            usual.finish()
            profile.step()
    with pytest.raises(RuntimeError, match="not started"):
        usual.finish()
    assert {name: row["calls"] for name, row in rows_of(profile).items()} == {
        "usual": 3,
        "active": 1,
        "ProfilerStep*": 2,
    }
    info = peakscope.load(profile.traces[0]).info()
    assert (info["instants"], info["counters"], info["notices"]) == (3, 2, [])


def test_record_switches_scopes_on(script, command):
    source = """
        import peakscope, sys
        with peakscope.scope("work"):
            assert not {"torch", "jax", "pandas", "numpy"} & set(sys.modules)
    """
    script(source, command.program, "record", "-o", "run.pks", "--")
    assert [row["name"] for row in command.json("table", "run.pks")["rows"]] == ["work"]


def test_scopes_are_mirrored_to_nvtx_when_asked(script, command):
    tool = command.program.parents[1] / "lib/libfake_cuda.so"
    if not tool.exists():
        pytest.skip("the CUDA toolkit is not installed")
    source = """
        import peakscope
        with peakscope.scope("quiet"), peakscope.scope("asked", nvtx=True):
            pass
        with peakscope.profile("out", nvtx=True), peakscope.scope("in a profile"):
            pass
    """
    assert script(source, NVTX_INJECTION64_PATH=str(tool)).stdout == "start asked\nend\nstart in a profile\nend\n"
