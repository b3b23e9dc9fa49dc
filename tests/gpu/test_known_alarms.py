"""Programs that do not use cudnnlog confirm the alarms that docs/checks.md lists."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import BUILD, needs, needs_version


def confirm(program, *words, **variables):
    """Gives the lines that the program prints."""
    command = [sys.executable, Path(__file__).with_name(program), *map(str, words)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@needs("torch")
@pytest.mark.parametrize(
    ("queries", "keys", "with_nan"), [(704, 704, "dQ"), (1, 128, "dK dV"), (20, 1500, "none")]
)
def test_low_scores_give_nan(here, queries, keys, with_nan):
    needs_version(here, "9.19.")
    assert confirm("confirm_low_scores.py", queries, keys) == [with_nan]


@needs("torch")
def test_low_scores_give_nan_in_any_partial_tile_of_an_older_version(library_of):
    preload = f"{BUILD / 'tests/libclaim_version.so'} {library_of('9.14.')}"
    assert confirm("confirm_low_scores.py", 20, 1500, LD_PRELOAD=preload) == ["dQ"]


@needs("torch")
def test_floats_are_written_into_half_outputs(here):
    needs_version(here, "9.19.")
    assert confirm("confirm_half_outputs.py", here["library"]) == [
        "5 outputs were written past their end",
        "the bias gradient is right if it is read as floats",
    ]


@needs("jax")
def test_nan_in_the_padding_reaches_the_result_and_zeros_help(here):
    needs_version(here, "9.19.")
    lines = confirm("confirm_padding.py", XLA_PYTHON_CLIENT_PREALLOCATE="false")
    assert lines == ["padding of nan: NaN", "padding of 0: finite"]
