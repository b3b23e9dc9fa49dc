"""The ranges and error numbers that the findings state, against cuDNN and the CUDA header."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from libraries import other_cudnn
from logs import record, scale, traceback
from setter_values import CASES
from support import BUILD, ROOT, logging_into, summary

LIBRARIES = {
    7: ("7", "lib/libcudnn.so.7"),
    8: ("8", "lib/libcudnn.so.8"),
    9: ("_NEWEST", "nvidia/cudnn/lib/libcudnn.so.9"),
}


@pytest.mark.parametrize(
    ("version", "case"),
    [(version, case) for version in LIBRARIES for case in CASES if version >= CASES[case][3]],
)
def test_value_just_outside_its_range_is_named(version, case, tmp_path):
    library = other_cudnn(LIBRARIES[version][0]) / LIBRARIES[version][1]
    program = [sys.executable, ROOT / "tests/programs/setter_values.py", library, case]
    environment = logging_into(tmp_path / "cudnn.log") | {"LD_LIBRARY_PATH": str(library.parent)}
    subprocess.run(program, env=environment, check=True)
    (finding,) = summary(tmp_path / "cudnn.log")["findings"]
    assert (finding["rule"], finding["certainty"]) == (
        "bad-parameter",
        "shown" if version > 7 else "suspected",
    )
    assert CASES[case][2] in finding["message"]


def test_errors_that_break_a_context_are_those_of_cudas_header():
    found = BUILD / "tests/cudnn_headers.txt"
    header = Path(found.read_text()) / "driver_types.h" if found.exists() else None
    if header is None or not header.exists():
        pytest.skip("this build found no CUDA headers beside cuDNN's")
    errors = re.findall(
        r"/\*\*((?:(?!/\*\*).)*?)\*/\s*cudaError\w+\s*=\s*(\d{3})\b", header.read_text(), re.S
    )

    def fires(number):
        log = scale() + traceback("cudnnScaleTensor", "EXECUTION_FAILED", f"cuda error {number}")
        return "earlier-cuda-error" in [
            entry["rule"] for entry in summary("-", stdin=log)["findings"]
        ]

    uncorrectable_ecc = "214"
    fatal = {
        number for text, number in errors if re.search(r"terminated[\s*]+and[\s*]+relaunched", text)
    }
    assert {number for _, number in errors if fires(number)} == fatal | {uncorrectable_ecc}


def test_numbers_that_8_logs_for_statuses_are_those_of_its_header():
    header = (other_cudnn("8") / "include/cudnn_ops_infer.h").read_text()
    statuses = re.findall(r"(CUDNN_STATUS_\w+) += (\d+)", header)[1:]
    asked = [
        record("cudnnGetErrorString", f"status: type=int; val={n};", version=8907)
        for _, n in statuses
    ]
    log = "".join(scale(version=8907) + question for question in asked)
    assert [entry["status"] for entry in summary("-", stdin=log)["failures"]] == [
        name for name, _ in statuses
    ]
    assert len(statuses) == 14
