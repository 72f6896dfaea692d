import os
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def scenarios(peakscope):
    """The program of scenarios.cpp. `./dev sanitize` names one that is built with ThreadSanitizer."""
    return Path(os.environ.get("PEAKSCOPE_SCENARIOS", peakscope.program.with_name("scenarios"))).resolve()


@pytest.fixture
def play(scenarios, tmp_path):
    def run(*arguments, **options):
        done = subprocess.run(
            [scenarios, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True, timeout=120, **options
        )
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture
def rows(peakscope):
    return lambda path: {row["name"]: row for row in peakscope.json("table", path, "--limit", 0)["rows"]}


@pytest.fixture
def notices(peakscope):
    return lambda path: {notice["kind"]: notice["count"] for notice in peakscope.json("info", path)["notices"]}
