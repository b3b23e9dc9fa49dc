"""Checks, memory pressure, sweeps and timing."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import logs
from support import (
    BUILD,
    CORPUS,
    SAMPLES,
    problems,
    run,
    summary,
    wait_until,
)

HALF_FILTER = SAMPLES / "half_bwd_filter_algo1-v7605.log"
GRAPH = SAMPLES / "convolution_graph.log"
OUT_OF_MEMORY = CORPUS / "failures/out_of_memory_in_backward.log.zst"


def test_each_check_fires_on_a_planted_fault():
    done = subprocess.run([BUILD / "tests/test_check"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("fill", ["normal", "uniform", "zeros"])
@pytest.mark.parametrize("log", [HALF_FILTER, GRAPH], ids=["legacy", "graph"])
def test_convolution_agrees_with_the_reference(on_gpu, log, fill):
    result = on_gpu("--check", "--fill", fill, "--seed", 3, "--last", 1, log)
    assert (result["verdict"], result["compared"]) == ("ok", 1), problems(result)


@pytest.mark.parametrize("name", ["bias_matmul", "sbrcs"])
def test_product_with_a_prologue_agrees_with_the_reference(on_gpu, name):
    result = on_gpu("--check", CORPUS / f"graphs/{name}.log.zst")
    assert result["verdict"] == "ok" and result["compared"] > 0, problems(result)


@pytest.mark.parametrize("data", [["--scale", "100"], ["--fill", "ones"]])
def test_half_filter_gradient_overflows(on_gpu, data):
    result = on_gpu("--check", *data, HALF_FILTER)
    assert (result["verdict"], result["exit"]) == ("failed", 1)
    assert "of NaN or Inf, the first at [" in problems(result)
    assert "the data is too large" in problems(result) and "cuDNN is wrong" not in problems(result)


def test_seed_changes_the_data(on_gpu):
    found = [problems(on_gpu("--check", "--scale", 8, "--seed", n, HALF_FILTER)) for n in (1, 1, 2)]
    assert found[0] == found[1] != found[2]


def test_repeat_makes_the_call_so_often(on_gpu, tmp_path):
    def logged_calls(rounds):
        on_gpu("--repeat", rounds, "--relog", tmp_path / "relog", "-", stdin=logs.scale())
        return (tmp_path / "relog").read_text().count("function cudnnScaleTensor()")

    assert logged_calls(300) - logged_calls(1) == 299


def test_unique_makes_each_operation_once(on_gpu):
    result = on_gpu("--unique", "--bench", "-", stdin=logs.scale() * 9 + logs.scale((3, 4, 8, 8)))
    assert result["functions"] == {"cudnnScaleTensor": 2}
    assert [entry["count"] for entry in result["timings"]] == [9, 1]
    assert sum(entry["share"] for entry in result["timings"]) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "logged", "works"),
    [
        ("unsupported_algo", "FWD_ALGO_FFT", False),
        ("workspace_too_small", "BWD_FILTER_ALGO_1", True),
    ],
)
def test_sweep_names_a_way_round_a_failure(on_gpu, name, logged, works):
    result = on_gpu("--sweep", CORPUS / f"failures/{name}.log")
    (sweep,) = result["sweeps"]
    choices = {entry["choice"]: entry for entry in sweep["choices"]}
    assert result["verdict"] == "reproduced"
    assert [(e["choice"], e["works"]) for e in choices.values() if e["logged"]] == [(logged, works)]
    assert choices[sweep["fastest"]]["works"] and choices[sweep["fastest"]]["error"] < 0.01


def test_sweep_of_a_graph_tries_its_engines(on_gpu):
    (sweep,) = on_gpu("--sweep", "--last", 1, CORPUS / "graphs/layernorm_training.log.zst")[
        "sweeps"
    ]
    working = [entry for entry in sweep["choices"] if entry["works"]]
    assert working[0]["logged"] and len({entry["engine"] for entry in sweep["choices"]}) > 1
    assert all(entry["error"] < 0.01 and entry["ratio"] <= 1 for entry in working)
    # An engine that cuDNN refuses has a status. It does not bring the replay down.
    refused = [entry for entry in sweep["choices"] if not entry["works"]]
    assert refused and all(entry["status"] for entry in refused), refused


def test_results_that_overlap_their_inputs_are_not_judged_and_it_says_so(on_gpu):
    log = HALF_FILTER.read_text().replace("0x7e0159ff3000", "0x7e0038000000")
    result = on_gpu("--check", "-", stdin=log)
    assert (result["verdict"], result["compared"]) == ("ok", 0), problems(result)
    assert "stray writes only" in result["assumed"][0]["message"]


def test_several_libraries(on_gpu, here):
    result = on_gpu(
        "--cudnn", here["library"], "--cudnn", here["library"], SAMPLES / "wrong_shape.log"
    )
    assert len(result["libraries"]) >= 2
    assert {entry["verdict"] for entry in result["libraries"]} == {"reproduced"}


def test_call_too_large_for_the_gpu_is_skipped_with_both_figures(on_gpu):
    log = HALF_FILTER.read_text().replace("val=2754704", f"val={2**40}")
    result = on_gpu("-", stdin=log + logs.scale())
    assert (result["exit"], result["functions"]["cudnnScaleTensor"]) == (4, 1)
    assert "it needs 1.0 TiB of device memory, and this GPU has " in problems(result)


@pytest.mark.skipif(not shutil.which("compute-sanitizer"), reason="no compute-sanitizer")
@pytest.mark.parametrize("flags", [[], ["--check", "--fill", "normal"]])
def test_clean_under_compute_sanitizer(cudnn, flags):
    replay = [BUILD / "cudnnlog", "replay", *cudnn, *flags, GRAPH]
    command = ["compute-sanitizer", "--target-processes", "all", "--error-exitcode", "9", *replay]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "ERROR SUMMARY: 0 errors" in done.stdout, done.stdout[-2000:]


def test_each_call_has_an_nvtx_range(cudnn):
    listener = {"NVTX_INJECTION64_PATH": str(BUILD / "tests/libnvtx_listener.so")}
    done = run("replay", *cudnn, "-", stdin=logs.scale() * 2, env=listener)
    assert done.stderr.splitlines() == [
        line for n in (1, 2) for line in (f"push call {n} cudnnScaleTensor", "pop")
    ]


@pytest.mark.alone
@pytest.mark.skipif(not shutil.which("ncu"), reason="no Nsight Compute")
def test_nsight_compute_picks_a_call_by_its_range(cudnn):
    profile = ["ncu", "--target-processes", "all", "--metrics", "gpu__time_duration.sum", "--nvtx"]
    replay = [BUILD / "cudnnlog", "replay", *cudnn, GRAPH]
    command = [*profile, "--nvtx-include", "call 3 cudnnBackendExecute/", *replay]
    said = subprocess.check_output(command, text=True)
    assert "gpu__time_duration.sum" in said and "call 3 cudnnBackendExecute" in said
    assert "call 6 " not in said


def test_interleaved_processes_replay_one_after_the_other(on_gpu, tmp_path):
    log = "".join(logs.scale((n, 4, 8, 8), process=n % 2 + 1) for n in range(2, 8))
    assert on_gpu("--relog", tmp_path / "relog", "-", stdin=log)["verdict"] == "ok"
    made = [entry["tensors"][0]["dims"][0] for entry in summary(tmp_path / "relog")["operations"]]
    assert made == [2, 4, 6, 3, 5, 7]


def is_gone(process):
    try:
        return "State:\tZ" in Path(f"/proc/{process}/status").read_text()
    except OSError:
        return True


def test_interrupt_leaves_no_child(cudnn, tmp_path):
    relog = tmp_path / "relog"
    command = [
        BUILD / "cudnnlog",
        "replay",
        *cudnn,
        "--repeat",
        "100000000",
        "--relog",
        relog,
        GRAPH,
    ]
    restore = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(command, preexec_fn=restore) as parent:
        try:
            wait_until(lambda: relog.exists() and b"cudnnBackendExecute" in relog.read_bytes())
            (child,) = subprocess.check_output(["pgrep", "-P", str(parent.pid)], text=True).split()
        finally:
            os.kill(parent.pid, signal.SIGINT)
    assert wait_until(lambda: is_gone(child))


@pytest.mark.alone
def test_out_of_memory_comes_back_on_a_full_device(on_gpu):
    plain = on_gpu(OUT_OF_MEMORY)
    assert plain["verdict"] == "not_reproduced"
    assert any("--free-memory 0 --free-memory-from 873" in note for note in plain["notes"])
    full = on_gpu("--free-memory", 0, "--free-memory-from", 873, OUT_OF_MEMORY)
    assert (full["verdict"], full["certainty"]) == ("reproduced", "suspected"), problems(full)
    assert any("a possible cause, not the cause" in note for note in full["notes"])
    assert on_gpu("--free-memory", "2G", OUT_OF_MEMORY)["verdict"] == "not_reproduced"


@pytest.mark.alone
def test_search_finds_the_threshold(on_gpu):
    result = on_gpu("--free-memory", "search", OUT_OF_MEMORY)
    assert result["verdict"] == "reproduced", problems(result)
    for key, exit_code in (("fails", 1), ("passes", 0)):
        limit = ["--free-memory", result["threshold"][key], "--free-memory-from", 873]
        assert (
            run("replay", "--cudnn", result["here"]["library"], *limit, OUT_OF_MEMORY).returncode
            == exit_code
        )
