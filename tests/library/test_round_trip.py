"""Rebuilt calls go to the real cuDNN, with no GPU, and what it logs has to equal the original."""

import os
import subprocess

import pytest

from support import BUILD, CORPUS, DATA, SAMPLES, logging_into, needs_corpus, table_rows

CASES = BUILD / "tests/cudnn_cases"
NO_LIBRARY = 3


def round_trip(*logs, cudnn=None):
    """The names of the rows that came back the same. Any that differs fails the test."""
    same = set()
    for log in logs:
        done = subprocess.run(
            [BUILD / "tests/round_trip", log, *([cudnn] if cudnn else [])],
            capture_output=True,
            text=True,
        )
        if done.returncode == NO_LIBRARY:
            pytest.skip(done.stderr.strip())
        assert done.returncode == 0, done.stderr
        lines = done.stdout.splitlines()
        assert [line for line in lines if line.startswith("differs")] == [], log
        same |= {line.split("\t")[1] for line in lines if line.startswith("same")}
    return same


def old_library(major):
    variable = f"CUDNNLOG_CUDNN{major}"
    return os.environ.get(variable) or pytest.skip(f"{variable} does not name a cuDNN {major}")


def reissued_rows(dropped):
    return {
        name
        for name, (kind, reissue, translation, _) in table_rows("function").items()
        if reissue == "arguments" and kind != "setup" and bool(translation) == dropped
    }


def test_every_function_of_cudnn_9():
    same = round_trip(*DATA.glob("*-v91900*"), *SAMPLES.glob("[cw]*.log"))
    assert sorted(reissued_rows(dropped=False) - same) == []


def test_dropped_functions_on_cudnn_7():
    same = round_trip(*DATA.glob("*-v7605*"), *SAMPLES.glob("*-v7605*"), cudnn=old_library(7))
    assert sorted(reissued_rows(dropped=True) - same) == []


def test_functions_on_cudnn_8():
    same = round_trip(*DATA.glob("*-v8907*"), cudnn=old_library(8))
    assert {"cudnnRNNForwardTraining", "cudnnRNNForward", "cudnnConvolutionForward"} <= same


def test_old_log_on_cudnn_9():
    same = round_trip(SAMPLES / "half_bwd_filter_algo1-v7605.log")
    assert "cudnnConvolutionBackwardFilter" in same


def test_a_difference_is_noticed(tmp_path):
    log = tmp_path / "odd.log"
    text = (SAMPLES / "wrong_shape.log").read_text()
    log.write_text(text.replace("vect: type=int; val=0", "vect: type=int; val=7"))
    with pytest.raises(AssertionError, match="differs"):
        round_trip(log)


@needs_corpus
@pytest.mark.skipif(not CASES.exists(), reason="this build found no cuDNN 9 headers")
def test_every_graph_operation(tmp_path):
    for case in subprocess.check_output([CASES], text=True).split():
        if case.startswith("graph_"):
            subprocess.run([CASES, case], env=logging_into(tmp_path / case), capture_output=True)
    same = round_trip(*(CORPUS / "graphs").iterdir(), *tmp_path.iterdir())
    # cuDNN 9.19 neither finalizes this one nor logs its contents.
    assert set(table_rows("operation")) - same == {"CUDNN_BACKEND_OPERATION_SDPA_BWD_DESCRIPTOR"}


@needs_corpus
@pytest.mark.parametrize("kind", ["values-nogpu", "vect-nogpu", "enums-nogpu"])
@pytest.mark.parametrize("version", [7605, 8907, 91900])
def test_odd_values(version, kind):
    cudnn = old_library(version // 1000) if version < 90000 else None
    assert round_trip(CORPUS / f"versions/v{version}-{kind}.log.zst", cudnn=cudnn)
