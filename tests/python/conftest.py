import os
import subprocess
import sys
from textwrap import dedent

import pytest


@pytest.fixture
def command(peakscope):
    """The command, under a name that does not hide the package."""
    return peakscope


@pytest.fixture
def script(tmp_path):
    """Runs a program in a process of its own, perhaps behind a launcher."""

    def run(source, *launcher, status=0, **env):
        (tmp_path / "program.py").write_text(dedent(source))
        words = [*map(str, launcher), sys.executable, "program.py"]
        done = subprocess.run(words, cwd=tmp_path, env=os.environ | env, capture_output=True, text=True, timeout=120)
        assert done.returncode == status, done.stderr
        return done

    return run
