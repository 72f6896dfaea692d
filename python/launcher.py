#!python
"""Runs the command that the wheel keeps beside its libraries, without importing the package."""

import os
import signal
import sys
from importlib.machinery import PathFinder

spec = PathFinder.find_spec("peakscope", sys.path[1:])
if spec is None or spec.origin is None:
    sys.exit("peakscope: its package is not installed for this Python")
# Python ignores these, which the command and the programs that it records would inherit.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
program = os.path.join(os.path.dirname(spec.origin), "bin", "peakscope")
# Python also sets LC_CTYPE under the C locale, so the environment is taken as it was given.
with open("/proc/self/environ", "rb") as given:
    settings = (entry.partition(b"=") for entry in given.read().split(b"\0"))
    os.execve(program, [program, *sys.argv[1:]], {name: value for name, _, value in settings if name})
