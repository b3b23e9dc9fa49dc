"""usage: run_scripts.py SCRIPT... Runs each in a process of its own, but imports PyTorch only once.

Beside each script it leaves its output in NAME.out and its cuDNN log in NAME.log. It prints their
exit statuses.
"""

import os
import runpy
import sys
from pathlib import Path

import torch

# The first comparison and the first gradient would import much more.
import torch.fx.experimental.symbolic_shapes

torch.testing.assert_close(torch.ones(1), torch.ones(1))

children = []
for script in map(Path, sys.argv[1:]):
    children.append(os.fork())
    if children[-1] == 0:
        os.environ["CUDNN_LOGLEVEL_DBG"] = "3"
        os.environ["CUDNN_LOGDEST_DBG"] = str(script.with_suffix(".log"))
        with script.with_suffix(".out").open("w") as output:
            os.dup2(output.fileno(), 1)
            os.dup2(output.fileno(), 2)
        runpy.run_path(str(script), run_name="__main__")
        sys.exit()
print(*(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children))
