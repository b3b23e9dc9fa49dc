"""The versions of cuDNN that scripts/fetch-cudnn downloads."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, logging_into


def other_cudnn(which):
    """The folder of version 7, 8 or "_NEWEST"."""
    variable = f"CUDNNLOG_CUDNN{which}"
    return Path(os.environ.get(variable) or pytest.skip(f"{variable} does not name a cuDNN"))


def newest_log(log, *cases):
    """Writes the log of these cases of newest_graphs.py, or of all."""
    library = other_cudnn("_NEWEST") / "nvidia/cudnn/lib/libcudnn.so.9"
    program = ROOT / "tests/programs/newest_graphs.py"
    subprocess.run([sys.executable, program, library, *cases], env=logging_into(log), check=True)
    return log
