"""usage: run_scripts.py SCRIPT... Runs each in a process of its own, but imports PyTorch only once.

Beside each script it leaves its output in NAME.out, its cuDNN log in NAME.log and its exit status
in NAME.status.
"""

import importlib
import os
import runpy
import sys
from pathlib import Path

# cuDNN may read these as soon as it is loaded, so each child redirects its stdout instead.
os.environ.update(CUDNN_LOGLEVEL_DBG="3", CUDNN_LOGDEST_DBG="stdout")
importlib.import_module("torch")  # This does not start CUDA, so forked children still can.

for script in map(Path, sys.argv[1:]):
    child = os.fork()
    if child == 0:
        for descriptor, suffix in ((1, ".log"), (2, ".out")):
            with script.with_suffix(suffix).open("w") as file:
                os.dup2(file.fileno(), descriptor)
        sys.stdout = sys.stderr
        runpy.run_path(str(script), run_name="__main__")
        sys.exit()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    script.with_suffix(".status").write_text(str(status))
