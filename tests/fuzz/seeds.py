#!/usr/bin/env python3
"""Write the first inputs of a fuzzing run. Usage: seeds.py chrome|pickle|capture FOLDER"""

import pickle
import shutil
import sys
from pathlib import Path

from snapshots import current_layout, older_layout

TESTS = Path(__file__).resolve().parents[1]


def main(kind, folder):
    if kind == "chrome":
        shutil.copytree(TESTS / "data/awkward", folder, dirs_exist_ok=True)
        return
    Path(folder).mkdir(exist_ok=True)
    if kind == "capture":
        shutil.copy(TESTS / "data/version-1.pks", folder)
        return
    for layout in (current_layout, older_layout):
        for protocol in (2, 4):
            (Path(folder) / f"{layout.__name__}-{protocol}").write_bytes(pickle.dumps(layout(), protocol))


if __name__ == "__main__":
    main(*sys.argv[1:])
