"""Programs that do not use cudnnlog confirm the alarms that docs/checks.md lists."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support import needs, needs_version


@pytest.fixture
def confirm(here):
    needs_version(here, "9.19.")

    def go(program, *words):
        command = [sys.executable, Path(__file__).with_name(program), *words]
        environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    return go


@needs("torch")
@pytest.mark.parametrize("name", ["low_scores", "one_query"])
def test_low_scores_give_wrong_gradients(confirm, name):
    done = confirm("confirm_low_scores.py", name)
    assert done.returncode == 1 and "elements are wrong" in done.stdout, done.stderr


@needs("torch")
def test_floats_are_written_into_half_outputs(confirm, here):
    done = confirm("confirm_half_outputs.py", here["library"])
    assert done.stdout.splitlines() == [
        "5 outputs were written past their end",
        "the bias gradient is right if it is read as floats",
    ], done.stderr


@needs("jax")
def test_nan_in_the_padding_reaches_the_result_and_zeros_help(confirm):
    done = confirm("confirm_padding.py")
    assert done.stdout.splitlines() == ["padding of nan: NaN", "padding of 0: finite"], done.stderr
