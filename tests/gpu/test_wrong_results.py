"""--check and --stress find real bugs and planted faults, and raise no false alarm."""

import json
import subprocess
import sys

import pytest

import logs
from reference import Graph
from support import (
    BUILD,
    CORPUS,
    INPUTS,
    corpus_logs,
    messages,
    needs,
    needs_version,
    problems,
    replay,
    run,
)

LOW_SCORES = INPUTS / "real/attention_low_scores"
MODELS = ["conformer_and_lstm", "llama_generate", "llama_train", "nested_attention", "whisper"]


def test_stress_finds_nan_in_dq_and_fill_brings_it_back(on_gpu, here):
    needs_version(here, "9.19.")
    stressed = on_gpu("--stress", LOW_SCORES)
    (result,) = stressed["results"]
    assert (stressed["verdict"], stressed["exit"], result["data"]) == ("failed", 1, "low-scores")
    assert "dQ has 45,056 elements of NaN or Inf" in result["message"]
    assert "the reference is finite" in result["message"]
    assert any("does not show that the sender had such data" in n for n in stressed["notes"])
    (again,) = on_gpu("--check", "--fill", "low-scores", LOW_SCORES)["results"]
    assert again["data"] == "low-scores" and result["message"].startswith(again["message"])


@pytest.mark.alone
@pytest.mark.parametrize(("version", "verdict"), [("9.14.", "failed"), ("9.19.", "ok")])
def test_large_convolution_is_compared_whole(library_of, version, verdict):
    result = replay("--cudnn", library_of(version), "--check", INPUTS / "real/conv3d_large")
    assert result["verdict"] == verdict, problems(result)
    assert result["elements"]["compared"] == 16 * 124 * 1280 * 720


def test_graph_for_a_newer_version_fails_with_a_caveat(library_of):
    result = replay("--cudnn", library_of("9.14."), "--stress", INPUTS / "models/whisper")
    assert [failure["data"] for failure in result["results"]] == ["low-scores"] * 2
    assert any("may make another call" in note for note in result["notes"])


@pytest.mark.parametrize(
    "name", corpus_logs("h100", "h200", "graphs") + [f"../models/{name}" for name in MODELS]
)
def test_no_false_alarm_on_a_healthy_log(on_gpu, name):
    result = on_gpu("--stress", CORPUS / name)
    if name == "graphs/dgrad_drelu_dbnweight.log.zst":
        # Its program declares five outputs as half, and cuDNN writes floats into them.
        assert "that it may not write, the first 1 past the end of" in problems(result)
    else:
        assert not result["results"], problems(result)
        assert result["checked"] > 0


@pytest.mark.parametrize("log", [INPUTS / "models/llama_train", LOW_SCORES], ids=lambda p: p.name)
def test_large_bfloat16_scores_raise_no_alarm(on_gpu, log):
    result = on_gpu("--check", "--unique", "--scale", 10, log)
    assert result["verdict"] == "ok" and result["compared"] == result["checked"], problems(result)


def assert_planted_faults_are_caught(cudnn, log):
    """Gives the kinds of the calls that were compared."""
    command = [BUILD / "tests/planted_fault", "replay", *cudnn, "--json", "--check", "--unique"]
    done = subprocess.run([*command, log], capture_output=True)
    checks = [c for c in json.loads(done.stdout)["checks"] if c["elements"]["compared"] > 0]
    assert checks and done.returncode == 1
    assert [c for c in checks if "has 1 element beyond the tol" not in (c["fault"] or "")] == []
    return {check["kind"] for check in checks}


@pytest.mark.parametrize(
    "name",
    [
        "h100/operations-919",
        "h200/resnet18_amp",
        "h200/fused_conv",
        "h200/sdpa_causal",
        "h200/lstm",
        "h200/ctc_and_sampler",
        "graphs/bias_matmul",
        "graphs/int8_matmul",
        "graphs/convolution_fp8_precision",
        "graphs/sdpa_fp8_fprop",
        "graphs/layernorm_training",
        "graphs/rmsnorm_backward",
        "graphs/resample_avg_pooling",
        "graphs/cudagraphs_with_matmul_add",
    ],
)
def test_fault_in_one_element_is_caught(cudnn, name):
    assert_planted_faults_are_caught(cudnn, CORPUS / f"{name}.log.zst")


def test_fault_in_a_gru_is_caught(cudnn, tmp_path):
    """The logged GRU has dropout between its layers, which would leave little to compare."""
    text = run("dump", "--raw", CORPUS / "h200/gru_packed.log.zst").stdout
    (tmp_path / "log").write_text(text.replace("float; val=0.25;", "float; val=0;"))
    kinds = assert_planted_faults_are_caught(cudnn, tmp_path / "log")
    assert kinds == {"rnn_forward", "rnn_backward_data", "rnn_backward_weights"}


@pytest.mark.parametrize("direction", ["FWD", "BWD"])
@pytest.mark.parametrize("mode", ["MAXPOOL", "AVGPOOL_INCLUDE_PADDING", "AVGPOOL_EXCLUDE_PADDING"])
def test_pooling_in_a_graph_agrees_with_cudnn(on_gpu, cudnn, tmp_path, direction, mode):
    g, channels_last = Graph(tmp_path), (0, 2, 3, 1)
    x, y = (g.tensor([2, 32, *image], "HALF", channels_last) for image in ((7, 8), (4, 3)))
    indexes = g.tensor(y.dims, "INT8", channels_last) if mode == "MAXPOOL" else None
    tensors = {"X": x, "Y": y} if direction == "FWD" else {"dX": x, "dY": y}
    g.pooling(direction, mode, Idx=indexes, **tensors)
    g.write()
    result = on_gpu("--stress", tmp_path / "graph.log")
    assert result["verdict"] == "ok", problems(result)
    assert result["elements"]["compared"] == result["elements"]["total"] > 0
    assert_planted_faults_are_caught(cudnn, tmp_path / "graph.log")


def test_max_pooling_without_indexes_agrees_with_cudnn(on_gpu, cudnn, tmp_path):
    """This is NCHW. In NHWC, cuDNN 9.19 crashes while it looks for an engine."""
    g = Graph(tmp_path)
    x, dx, y, dy = (g.tensor([2, 32, *image], "HALF") for image in 2 * [(7, 8)] + 2 * [(4, 3)])
    g.pooling("BWD", "MAXPOOL", X=x, Y=y, dX=dx, dY=dy)
    g.write()
    result = on_gpu("--stress", tmp_path / "graph.log")
    assert result["verdict"] == "ok", problems(result)
    assert [check["data"] for check in result["checks"]] == [None, "very-negative", "ties"]
    assert result["elements"]["compared"] == result["elements"]["total"] > 0
    assert_planted_faults_are_caught(cudnn, tmp_path / "graph.log")


def test_notes_of_the_engine_make_integers_exact(on_gpu):
    """A tolerance for Winograd, or for partial sums in half precision, would be above 0."""
    log = CORPUS / "h200/resnet18_amp.log.zst"
    result = on_gpu("--check", "--unique", "--fill", "small-integers", log)
    forward = [check for check in result["checks"] if check["kind"] == "convolution_forward"]
    assert result["verdict"] == "ok" and len(forward) > 8, problems(result)
    assert [check for check in forward if check["elements"]["vague"] > 0] == []


def test_nan_in_the_padding_is_not_called_a_bug(on_gpu, here):
    needs_version(here, "9.19.")
    log = CORPUS / "graphs/sdpa_forward.log.zst"
    (result,) = on_gpu("--check", "--unique", "--fill", "nan-padding", log)["results"]
    assert "so cuDNN reads the padding" in result["message"]
    stressed = on_gpu("--stress", log)
    (remark,) = stressed["reads_padding"]
    assert (stressed["verdict"], stressed["exit"], remark["call"]) == ("ok", 0, result["call"])
    assert any(f"--fill nan-padding --calls {result['call']}" in n for n in stressed["notes"])


def test_padding_that_is_not_read_gets_no_remark(on_gpu):
    result = on_gpu("--stress", CORPUS / "../models/nested_attention")
    assert "nan-padding" in {check["data"] for check in result["checks"]}
    assert result["reads_padding"] == []


def test_warm_up_call_is_compared(on_gpu):
    result = on_gpu("--check", "--unique", CORPUS / "h200/jax_attention.log.zst")
    assert result["compared"] == result["checked"] == 2
    assert "each got memory of its own" in messages(result["assumed"])


@pytest.mark.alone
@needs("torch")
def test_copies_go_to_the_host_if_the_device_is_full(on_gpu, cudnn, tmp_path):
    """The tensor has 3 GiB and the reference takes 2, so there is no room for a copy."""
    (tmp_path / "log").write_text(logs.scale((3, 1024, 512, 512)))
    program = (
        "import torch; free = torch.cuda.mem_get_info()[0];"
        "held = torch.empty(free - (7 << 30), dtype=torch.uint8, device='cuda');"
        "print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as other:
        assert other.stdout.readline()
        result = on_gpu("--check", tmp_path / "log")
        assert result["verdict"] == "ok" and result["elements"]["compared"] == 3 << 28
        assert_planted_faults_are_caught(cudnn, tmp_path / "log")
        other.communicate(b"\n")


def test_calls_through_a_cuda_graph_are_checked_repeated_and_timed(on_gpu):
    result = on_gpu(
        "--check", "--repeat", 2, "--bench", CORPUS / "graphs/cudagraphs_with_matmul_add.log.zst"
    )
    assert result["verdict"] == "ok", problems(result)
    assert result["compared"] == 2 * 2  # two calls, in two rounds each
    assert result["timings"][0]["seconds"] > 0
