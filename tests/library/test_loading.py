"""Which cuDNN is loaded, and which of its sub-libraries."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from libraries import other_cudnn
from support import BUILD, SAMPLES


def loaded_files(cudnn, **variables):
    """The cuDNN libraries that a round trip of a small log initialises."""
    done = subprocess.run(
        [BUILD / "tests/round_trip", SAMPLES / "convolution_graph.log", cudnn],
        env={**os.environ, "LD_DEBUG": "files", **variables},
        capture_output=True,
        text=True,
    )
    return {Path(path) for path in re.findall(r"calling init: (.*libcudnn.*)", done.stderr)}


def test_every_sublibrary_comes_from_the_named_cudnn(tmp_path):
    newest = other_cudnn("_NEWEST")
    own = set((newest / "nvidia/cudnn/lib").iterdir())
    assert len(own) >= 10
    for library in own:
        (tmp_path / library.name).write_text("The loader fails if it opens this file.")
    assert loaded_files(newest, LD_LIBRARY_PATH=str(tmp_path)) == own


@pytest.mark.parametrize(
    ("variable", "absolute", "relative"),
    [("VIRTUAL_ENV", "", "."), ("CONDA_PREFIX", "", "."), ("PATH", "bin", "bin:")],
)
def test_a_relative_folder_in_a_variable_is_not_searched(variable, absolute, relative, tmp_path):
    for name in ("lib/libcudnn.so.9", "bin/python3"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).touch()

    def located(value):
        tool = [BUILD / "tests/locate_cudnn"]
        return subprocess.check_output(tool, cwd=tmp_path, env={variable: value}, text=True)

    assert located(str(tmp_path / absolute)) == f"{tmp_path}/lib/libcudnn.so.9\n"
    assert located(relative) == ""
