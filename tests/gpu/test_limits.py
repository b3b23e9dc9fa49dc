"""The limits that the findings state are the library's own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from sized_calls import SIZES, STRIDES
from support import ROOT, logging_into, summary


@pytest.fixture
def cause(here, tmp_path):
    def go(case):
        path = f"{Path(here['library']).parent}:{os.environ.get('LD_LIBRARY_PATH', '')}"
        environment = logging_into(tmp_path / "cudnn.log") | {"LD_LIBRARY_PATH": path}
        program = [sys.executable, ROOT / "tests/programs/sized_calls.py", here["library"], case]
        subprocess.run(program, env=environment, check=True)
        return summary(tmp_path / "cudnn.log")["findings"][0]

    return go


@pytest.mark.parametrize("case", SIZES)
def test_size_works_at_its_limit_and_is_named_past_it(case, cause):
    finding, limit = cause(case), SIZES[case][0]
    assert (finding["rule"], finding["certainty"]) == ("size-limit", "shown")
    assert f"is {limit + 1:,}, and" in finding["message"] and f"is {limit:,}." in finding["message"]


@pytest.mark.parametrize("case", STRIDES)
def test_stride_of_an_algorithm(case, cause):
    finding = cause(case)
    assert finding["rule"] == "unsupported-algorithm"
    assert finding["message"].endswith(f"{STRIDES[case][0]}.")
