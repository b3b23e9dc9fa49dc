"""reduce ends on a small log that fails in the same way."""

import os
import signal
import subprocess

import pytest

import logs
from exported import needs_headers
from support import BUILD, CORPUS, INPUTS, SAMPLES, report, run, summary, unpack

FAILURES = CORPUS / "failures"


@pytest.fixture
def small(tmp_path):
    return tmp_path / "small.log"


@pytest.fixture
def reduce(cudnn, small):
    return lambda *words, **options: report("reduce", *cudnn, "-o", small, *words, **options)


def dims(result):
    return {tensor["name"]: tensor["dims"] for tensor in result["shapes"]["tensors"]}


def test_failure_after_a_training_run_reduces_to_its_one_call(reduce, on_gpu, small):
    log = unpack(CORPUS / "h200/resnet50_amp.log.zst") + (FAILURES / "wrong_shape.log").read_bytes()
    result = reduce("-", stdin=log)
    assert (result["exit"], result["computing_calls"], result["replays"]) == (0, 1, 1)
    assert set(summary(small)["functions"]) == {
        "cudnnCreate",
        "cudnnConvolutionForward",
        "cudnnGetErrorString",
    }
    assert on_gpu(small)["verdict"] == "reproduced"


def test_tensor_too_large_arrives_at_the_limit(reduce, on_gpu, small):
    result = reduce("--shapes", FAILURES / "tensor_too_large.log")
    assert [tensor["elements"] for tensor in result["shapes"]["tensors"]] == [2**31]
    assert on_gpu(small)["verdict"] == "reproduced"


def test_shapes_of_a_mismatch_shrink_to_nothing(reduce, on_gpu, small):
    result = reduce("--shapes", SAMPLES / "wrong_shape.log")
    assert dims(result) == {"x": [1, 1, 1, 1], "w": [1, 1, 3, 3], "y": [1, 1, 29, 29]}
    assert [t["dims"] for t in summary(small)["operations"][0]["tensors"]] == list(
        dims(result).values()
    )
    assert on_gpu(small)["verdict"] == "reproduced"


def test_shapes_of_a_graph_shrink_under_a_check(reduce, on_gpu, small):
    flags = ["--check", "--scale", 1000]
    result = reduce("--shapes", *flags, SAMPLES / "convolution_graph.log")
    assert result["shapes"]["shrunk"], result
    assert dims(result)["x"][0] == 1
    assert "NaN or Inf" in on_gpu(*result["replay_options"].split(), small)["results"][0]["message"]


def test_fault_among_many_calls(reduce, small):
    result = reduce(
        "-", stdin=logs.scale() * 50 + logs.scale(address=0x7F0000000001) + logs.scale()
    )
    assert (result["failure"]["call"], result["failure"]["outcome"], result["calls"]) == (
        51,
        "failed",
        1,
    )
    assert "0x7f0000000001" in small.read_text()


@pytest.mark.parametrize("name", ["failures/sticky_error-legacy.log", "h200/conv3d_half.log.zst"])
def test_no_failure_here_gives_no_file(cudnn, small, name):
    done = run("reduce", *cudnn, "-o", small, CORPUS / name)
    assert (done.returncode, list(small.parent.iterdir())) == (1, [])
    assert ("does not come back" if "sticky" in name else "nothing to reduce") in done.stderr


def test_interrupted_run_keeps_the_best_so_far(cudnn, on_gpu, small):
    command = [
        BUILD / "cudnnlog",
        "reduce",
        *cudnn,
        "--shapes",
        "-o",
        small,
        FAILURES / "tensor_too_large.log",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not small.exists() and process.poll() is None:
            pass
        os.kill(process.pid, signal.SIGTERM)
        assert "the smallest log so far" in process.stderr.read()
    assert list(small.parent.iterdir()) == [small]
    assert on_gpu(small)["verdict"] == "reproduced"


@pytest.mark.alone
def test_lack_of_memory_reduces_with_its_limit(reduce, on_gpu, small):
    result = reduce(
        "--free-memory",
        0,
        "--free-memory-from",
        873,
        FAILURES / "out_of_memory_in_backward.log.zst",
    )
    assert (result["failure"]["function"], result["computing_calls"]) == ("cudnnCreate", 0)
    assert on_gpu(*result["replay_options"].split(), small)["verdict"] == "reproduced"


@needs_headers
def test_nan_from_low_scores_is_found_shrunk_and_exported(
    here, on_gpu, reduce, run_exported, small
):
    if not here["cudnn_version"].startswith("9.19."):
        pytest.skip("this bug is known in cuDNN 9.19")
    log = INPUTS / "real/attention_low_scores"
    (found,) = [
        result
        for result in on_gpu("--stress", log)["results"]
        if result.get("data") == "low-scores"
    ]
    assert "dQ has" in found["message"] and "the reference is finite" in found["message"]

    result = reduce("--stress", log)
    keys = next(size for size in result["shapes"]["sizes"] if size["name"] == "keys")
    assert (result["failure"]["data"], keys["logged_size"]) == ("low-scores", 704)
    assert keys["size"] < 704
    assert {"fails_alike", "passes"} <= {tried["outcome"] for tried in result["shapes"]["tried"]}
    assert "--check" in result["replay_options"] and "--fill low-scores" in result["replay_options"]

    hard = run_exported(small)
    assert hard.returncode == 1 and "failed a check: dQ has" in hard.stdout, hard.stdout
    assert "dK agrees with the reference" in hard.stdout, hard.stdout
    mild = run_exported(small, arguments=["--fill", "normal"])
    assert mild.returncode == 0 and "dQ agrees with the reference" in mild.stdout, mild.stdout
