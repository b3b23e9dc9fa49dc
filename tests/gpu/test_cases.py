"""Logs of tests/programs, which make the calls that the corpus lacks."""

import os
import subprocess
from pathlib import Path

import pytest

from support import BUILD, logging_into, messages, problems, run, summary

PROGRAM = BUILD / "tests/cudnn_cases"
CASES = subprocess.check_output([PROGRAM], text=True).split() if PROGRAM.exists() else ["absent"]
# cuDNN 9.19 has no engine for these on Hopper.
MAY_BE_REFUSED = {"graph_signal", "graph_expand_band", "graph_contract_band", "graph_quantize"}
NOT_LOGGED = "graph_attention_backward"

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="cuDNN 9's headers are not installed")


@pytest.fixture
def record(here, tmp_path):
    """Runs a case on the library under test, and gives its log and how it ended."""

    def run_case(case):
        log = tmp_path / f"{case}.log"
        libraries = [str(Path(here["library"]).parent), os.environ.get("LD_LIBRARY_PATH", "")]
        environment = logging_into(log) | {"LD_LIBRARY_PATH": ":".join(libraries)}
        return log, subprocess.run([PROGRAM, case], env=environment, capture_output=True, text=True)

    return run_case


@pytest.mark.parametrize("case", [case for case in CASES if case != NOT_LOGGED])
def test_case_replays_exactly(on_gpu, record, case):
    log, done = record(case)
    result = on_gpu("--verify-log", log)
    assert result["adapted"] == []
    if case in MAY_BE_REFUSED and done.returncode != 0:
        assert result["verdict"] == "reproduced", problems(result)
        assert result["results"][-1]["function"] == "cudnnBackendFinalize"
    else:
        assert done.returncode == 0, done.stderr
        assert result["verdict"] == "ok", problems(result)
        assert summary(log)["operations"]


@pytest.mark.parametrize("case", sorted(set(CASES) - MAY_BE_REFUSED - {NOT_LOGGED, "searches"}))
def test_case_raises_no_alarm_under_stress(on_gpu, record, case):
    result = on_gpu("--stress", record(case)[0])
    assert result["verdict"] == "ok" and result["checked"] > 0, problems(result)


@pytest.mark.parametrize("case", [case for case in CASES if case != NOT_LOGGED])
def test_exported_program_does_what_the_case_did(run_exported, record, tmp_path, case):
    log, done = record(case)
    exported = run_exported("--all", log)
    assert exported.returncode == (done.returncode != 0), exported.stdout[-2000:]
    difference = run("diff", log, tmp_path / "own.log")
    assert difference.returncode == 0, difference.stdout


def test_operation_that_cudnn_does_not_log_is_skipped(on_gpu, record):
    result = on_gpu(record(NOT_LOGGED)[0])
    assert result["verdict"] == "incomplete"
    assert "does not log the contents" in messages(result["skipped"])


@pytest.mark.parametrize(
    "case", ["fused_batch_norm", "fused_normalization", "relu_with_dropout", "attention_training"]
)
def test_last_backward_call_runs_alone(on_gpu, run_exported, record, case):
    log = record(case)[0]
    exported = run_exported("--last", 1, log)
    assert exported.returncode == 0 and "SUCCESS (run first" in exported.stdout, exported.stdout
    result = on_gpu("--verify-log", "--last", 1, log)
    assert result["verdict"] == "ok", problems(result)
    assert "was run first" in messages(result["assumed"])
    assert "synthetic" not in messages(result["assumed"])
