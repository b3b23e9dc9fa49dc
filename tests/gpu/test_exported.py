"""Exported programs do what their logs did."""

import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest

import logs
from exported import CUDA, needs_headers
from support import (
    CORPUS,
    DATA,
    EXPECTED,
    INPUTS,
    ROOT,
    SAMPLES,
    corpus_file,
    corpus_logs,
    dump,
    logging_into,
    needs,
    replay,
    report,
    run,
    summary,
)

pytestmark = needs_headers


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


@needs("torch")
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
        [sys.executable, INPUTS / "workloads.py", workload, "-"], env=environment, check=True
    )
    assert run_exported(log).returncode == 0
    done = run("diff", log, tmp_path / "own.log")
    assert done.returncode == 0, done.stdout


def drop_added_populates(log):
    """A program populates a CUDA graph of its own for each call that updates one."""
    calls = dump(log)
    filling = [call for call in calls if call["function"].endswith("CudaGraph")]
    added = [a["call"] for a, b in pairwise(filling) if "Update" in b["function"]]
    kept = [call["call"] for call in calls if call["call"] not in added]
    log.write_text(run("dump", "--raw", "--calls", ",".join(map(str, kept)), log).stdout)


@pytest.mark.parametrize("name", corpus_logs("h100", "graphs"))
def test_program_of_a_healthy_log_makes_its_operations(run_exported, tmp_path, name):
    done = run_exported(CORPUS / name)
    assert done.returncode == 0, done.stdout[-2000:]
    own = summary(tmp_path / "own.log")["functions"]
    for function, count in EXPECTED.get(name, {"calls": {}})["calls"].items():
        assert own[function] >= count
    if "cudnnBackendUpdateCudaGraph" in own:
        drop_added_populates(tmp_path / "own.log")
    difference = report("diff", CORPUS / name, tmp_path / "own.log")
    assert difference["only_in"] == []
    assert difference["changed"] == [] or difference["environment"] != []


@pytest.mark.parametrize(
    "log",
    [
        SAMPLES / "half_bwd_filter_algo1-v7605.log",
        DATA / "dropped_functions-v7605.log",
        DATA / "pytorch_error_message.txt",
        Path("reported/pytorch_dump_flattened.txt"),
    ],
    ids=lambda log: log.name,
)
def test_program_adapts_as_a_replay_does(run_exported, on_gpu, log):
    log = corpus_file(str(log))
    done = run_exported(log)
    assert done.returncode == on_gpu(log)["exit"], done.stdout[-2000:]


@pytest.fixture(scope="module")
def spy(here, tmp_path_factory):
    """A library that stands in front of the cuDNN under test; see spy.c."""
    library = tmp_path_factory.mktemp("spy") / "libspy.so"
    real = Path(here["library"])
    subprocess.run(
        ["cc", "-O2", "-shared", "-fPIC", ROOT / "tests/gpu/spy.c", "-o", library, real]
        + [f"-I{real.parent.parent}/include", f"-I{CUDA}/include", f"-L{CUDA}/lib64", "-lcudart"]
        + [f"-Wl,-rpath,{real.parent}:{CUDA}/lib64"],
        check=True,
    )
    return library


SHIFTED = "".join(
    logs.scale((3, 5, 333, 333), address=0x7F0000000000 + shift) for shift in (512, 4, 3584, 1028)
)
GROWN = (SAMPLES / "half_bwd_filter_algo1-v7605.log").read_text()
GRAPH = (SAMPLES / "convolution_graph.log").read_text()


@pytest.mark.parametrize("text", [SHIFTED, GROWN, GRAPH], ids=["shifted", "grown", "graph"])
@pytest.mark.parametrize(
    ("exported_with", "run_with"),
    [([], []), (["--fill", "normal", "--seed", "5"], ["--seed=9", "--scale", "0.3"])],
    ids=["default", "chosen"],
)
def test_program_has_the_bytes_and_alignment_of_the_replay(
    run_exported, spy, tmp_path, text, exported_with, run_with
):
    log, replayed, exported = (tmp_path / name for name in ("log", "replayed", "exported"))
    log.write_text(text)
    result = replay("--cudnn", spy, *exported_with, *run_with, log, env={"SPY_FILE": str(replayed)})
    environment = {"SPY_FILE": str(exported), "LD_PRELOAD": str(spy)}
    done = run_exported(*exported_with, log, arguments=run_with, env=environment)
    assert (result["exit"], done.returncode) == (0, 0), done.stdout
    assert len(replayed.read_text().splitlines()) >= 4
    assert exported.read_text() == replayed.read_text()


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


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (SAMPLES / "convolution_graph.log", ["--check"]),
        (SAMPLES / "convolution_graph.log", ["--fill", "cancellation"]),
        (INPUTS / "models/nested_attention", ["--fill", "tile-edges"]),
    ],
    ids=["mild", "cancellation", "tile-edges"],
)
def test_program_with_checks_passes_a_healthy_call(run_exported, log, words):
    done = run_exported(*words, log)
    assert done.returncode == 0 and "agrees with the reference" in done.stdout, done.stdout


def test_program_with_checks_says_that_the_data_is_too_large(run_exported):
    done = run_exported("--check", "--scale", "300", SAMPLES / "convolution_graph.log")
    assert done.returncode == 1 and "the data is too large" in done.stdout, done.stdout
