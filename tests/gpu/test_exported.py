"""Exported programs do what their logs did."""

import importlib.util
import subprocess
import sys

import pytest

from exported import needs_headers
from support import (
    CORPUS,
    DATA,
    EXPECTED,
    SAMPLES,
    SHARED,
    corpus_logs,
    logging_into,
    needs_corpus,
    report,
    run,
    summary,
)

pytestmark = [needs_corpus, needs_headers]


@pytest.mark.parametrize(
    "name",
    [
        "tensor_too_large",
        "workspace_too_small",
        "odd_pointer",
        "wrong_shape",
        "unsupported_algo",
        "short_buffer",
    ],
)
def test_program_fails_with_the_logged_status(run_exported, name):
    log = CORPUS / f"failures/{name}.log"
    failure = summary(log)["failures"][0]
    done = run_exported(log)
    assert done.returncode == 1
    assert (
        f"call {failure['call']}: {failure['function']} returned {failure['status']} ("
        in done.stdout
    )


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")
@pytest.mark.parametrize(
    ("workload", "api"),
    [
        ("resnet18_amp", "graph"),
        ("resnet18_amp", "legacy"),
        ("lstm", "graph"),
        ("sdpa_causal", "graph"),
    ],
)
def test_programs_log_does_not_differ_from_pytorchs(run_exported, tmp_path, workload, api):
    log = tmp_path / "pytorch.log"
    environment = logging_into(log) | {"TORCH_CUDNN_V8_API_DISABLED": str(int(api == "legacy"))}
    subprocess.run(
        [sys.executable, SHARED / "workloads.py", workload, "-"], env=environment, check=True
    )
    assert run_exported(log).returncode == 0
    done = run("diff", log, tmp_path / "own.log")
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("name", corpus_logs("h100", "graphs"))
def test_program_of_a_healthy_log_makes_its_operations(run_exported, tmp_path, name):
    done = run_exported(CORPUS / name)
    assert done.returncode == 0, done.stdout[-2000:]
    own = summary(tmp_path / "own.log")["functions"]
    for function, count in EXPECTED.get(name, {"calls": {}})["calls"].items():
        assert own[function] >= count
    difference = report("diff", CORPUS / name, tmp_path / "own.log")
    assert difference["only_in"] == []
    assert difference["changed"] == [] or difference["environment"] != []


@pytest.mark.parametrize(
    "log",
    [
        SAMPLES / "half_bwd_filter_algo1-v7605.log",
        DATA / "dropped_functions-v7605.log",
        DATA / "pytorch_error_message.txt",
        CORPUS / "reported/pytorch_dump_flattened.txt",
    ],
    ids=lambda log: log.name,
)
def test_program_adapts_as_a_replay_does(run_exported, on_gpu, log):
    done = run_exported(log)
    assert done.returncode == on_gpu(log)["exit"], done.stdout[-2000:]


def test_strict_program_keeps_the_logged_workspace(run_exported):
    done = run_exported("--strict", SAMPLES / "half_bwd_filter_algo1-v7605.log")
    assert done.returncode == 1 and "returned CUDNN_STATUS_BAD_PARAM" in done.stdout


def test_engine_that_does_not_exist_here_gives_way_to_the_heuristics(run_exported, tmp_path):
    log = tmp_path / "other.log"
    text = (SAMPLES / "convolution_graph.log").read_text()
    log.write_text(
        text.replace("engine_id: type=int; val=10", "engine_id: type=int; val=999").replace(
            "v91900", "v91800"
        )
    )
    done = run_exported(log)
    assert done.returncode == 0 and "the heuristics choose its engine" in done.stdout


@pytest.mark.alone
def test_program_fills_the_device(run_exported):
    done = run_exported(
        "--free-memory",
        0,
        "--free-memory-from",
        873,
        CORPUS / "failures/out_of_memory_in_backward.log.zst",
    )
    assert "call 873: cudnnCreate returned CUDNN_STATUS_INTERNAL_ERROR (" in done.stdout
