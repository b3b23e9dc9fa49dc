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


def cudnn_library(version):
    """The library of version 7, 8 or "newest", or for 9 the system's."""
    if version == 9:
        listed = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
        paths = [line.split()[-1] for line in listed.splitlines() if "libcudnn.so.9 " in line]
        return Path(paths[0] if paths else pytest.skip("there is no cuDNN 9"))
    if version == "newest":
        return other_cudnn("_NEWEST") / "nvidia/cudnn/lib/libcudnn.so.9"
    return other_cudnn(version) / f"lib/libcudnn.so.{version}"


def newest_log(log, *cases):
    """Writes the log of these cases of newest_graphs.py, or of all."""
    library = cudnn_library("newest")
    program = ROOT / "tests/programs/newest_graphs.py"
    subprocess.run([sys.executable, program, library, *cases], env=logging_into(log), check=True)
    return log
