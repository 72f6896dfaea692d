"""Runs the manual's `sh` and `python` blocks, and finds each line of a `text` block in the output of the one before."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from simulated import Rank, write_ranks

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These need a display, or would start the tests again.
NOT_RUN = re.compile(r"^(\./dev|peakscope open) .*\n", re.MULTILINE)


@pytest.fixture
def folder(tmp_path):
    """With the files that the examples name."""
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    (tmp_path / "app").symlink_to(ROOT / "build/bin/word_index")
    for name in ("trace", "old", "new"):
        shutil.copy(ROOT / "samples/training.json.gz", tmp_path / f"{name}.json.gz")
    for name in ("traces", "old", "new"):
        write_ranks(tmp_path / name, [Rank()] * 2)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_examples_run(page, folder):
    path = os.pathsep.join([str(ROOT / "build/bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "GLOO_SOCKET_IFNAME": "lo"}
    output = ""
    for language, code in BLOCK.findall(page.read_text()):
        if language == "text":
            assert [line for line in code.splitlines() if line not in output] == [], output
            continue
        command = ["bash", "-ec", NOT_RUN.sub("", code)] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, code + done.stderr
        output = " ".join(done.stdout.split())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [heading.lower().replace(" ", "-") for heading in headings]
