"""--check and --stress find real bugs and planted faults, and raise no false alarm."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import BUILD, CORPUS, SAMPLES, SHARED, corpus_logs, needs_corpus, problems, replay

pytestmark = needs_corpus

LOW_SCORES = SHARED / "real/attention_low_scores"
MODELS = ["conformer_and_lstm", "llama_generate", "llama_train", "nested_attention", "whisper"]
# These have many operations or large ones, so they get only --check. That keeps the suite short.
NOT_STRESSED = (
    "resnet",
    "mobilenet",
    "threads",
    "two_ranks",
    "dilated",
    "jax_conv",
    "paged",
    "forward_with_flexible",
)


def needs_version(here, version):
    if not here["cudnn_version"].startswith(version):
        pytest.skip(f"this is known only of cuDNN {version}")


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


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="PyTorch is not installed")
@pytest.mark.parametrize("name", ["low_scores"])
def test_pytorch_alone_confirms_the_alarm(here, name):
    needs_version(here, "9.19.")
    program = Path(__file__).with_name("confirm_alarms.py")
    done = subprocess.run([sys.executable, program, name], capture_output=True, text=True)
    assert done.returncode == 1 and "elements are wrong" in done.stdout, done.stderr


@pytest.mark.alone
@pytest.mark.parametrize(("version", "verdict"), [("9.14.", "failed"), ("9.19.", "ok")])
def test_large_convolution_is_compared_whole(cudnn, version, verdict):
    # The library under test is tried first, and then the system's.
    for library in (cudnn, []):
        here = replay(*library, SAMPLES / "wrong_shape.log")["here"]
        if here["device"]["memory"] < 90 << 30:
            pytest.skip("checking this call takes 82 GiB of device memory")
        if here["cudnn_version"].startswith(version):
            result = replay(*library, "--check", SHARED / "real/conv3d_large")
            assert result["verdict"] == verdict, problems(result)
            assert result["elements"]["compared"] == 16 * 124 * 1280 * 720
            return
    pytest.skip(f"there is no cuDNN {version}")


@pytest.mark.parametrize(
    "name", corpus_logs("h100", "h200", "graphs") + [f"../models/{name}" for name in MODELS]
)
def test_no_false_alarm_on_a_healthy_log(on_gpu, name):
    is_stressed = not any(part in name for part in NOT_STRESSED)
    result = on_gpu(*(["--stress"] if is_stressed else ["--check", "--unique"]), CORPUS / name)
    if name == "graphs/dgrad_drelu_dbnweight.log.zst":
        # Its program declares five outputs as half, and cuDNN writes floats into them.
        assert "that it may not write, the first 1 past the end of" in problems(result)
    else:
        assert not result["results"], problems(result)
        assert result["checked"] > 0


@pytest.mark.parametrize("log", [SHARED / "models/llama_train", LOW_SCORES], ids=lambda p: p.name)
def test_large_bfloat16_scores_raise_no_alarm(on_gpu, log):
    result = on_gpu("--check", "--unique", "--scale", 10, log)
    assert result["verdict"] == "ok" and result["compared"] == result["checked"], problems(result)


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
    command = [BUILD / "tests/planted_fault", "replay", *cudnn, "--json", "--check", "--unique"]
    done = subprocess.run([*command, CORPUS / f"{name}.log.zst"], capture_output=True)
    # With dropout, any element may be 0.
    checks = [
        check
        for check in json.loads(done.stdout)["checks"]
        if check["elements"]["compared"] > 0 and not check["kind"].startswith("dropout")
    ]
    assert checks and done.returncode == 1
    assert [c for c in checks if "has 1 element beyond the tol" not in (c["fault"] or "")] == []


def test_calls_through_a_cuda_graph_are_checked_repeated_and_timed(on_gpu):
    result = on_gpu(
        "--check", "--repeat", 2, "--bench", CORPUS / "graphs/cudagraphs_with_matmul_add.log.zst"
    )
    assert result["verdict"] == "ok", problems(result)
    assert result["compared"] == 2 * 2  # two calls, in two rounds each
    assert result["timings"][0]["seconds"] > 0
