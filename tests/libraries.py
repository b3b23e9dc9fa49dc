"""The versions of cuDNN that scripts/fetch-cudnn downloads."""

import os
from pathlib import Path

import pytest


def other_cudnn(which):
    """The folder of version 7, 8 or "_NEWEST"."""
    variable = f"CUDNNLOG_CUDNN{which}"
    return Path(os.environ.get(variable) or pytest.skip(f"{variable} does not name a cuDNN"))
