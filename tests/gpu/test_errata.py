"""--errata writes a file that PyTorch obeys, and foretells the engines that PyTorch then takes."""

import json
import subprocess
import sys

import pytest

import logs
from support import CORPUS, REAL, SAMPLES, logging_into, needs, replay, summary, unpack

needs_torch = needs("torch")

# The first four calls are a fused convolution and the three directions of a plain one.
CONVOLUTIONS = """
import sys, torch
is_strict = sys.argv[1] == "strict"
torch.backends.cudnn.allow_tf32 = not is_strict
torch.backends.cudnn.deterministic = is_strict
def make(*shape):
    x = torch.randn(shape, device="cuda", dtype=torch.float if is_strict else torch.half)
    return x.contiguous(memory_format=torch.channels_last).requires_grad_()
with torch.no_grad():
    x, w = make(4, 32, 28, 28), make(32, 32, 3, 3)
    torch.cudnn_convolution_relu(x, w, w[:, 0, 0, 0].clone(), [1, 1], [1, 1], [1, 1], 1)
for size in 28, 30:
    y = torch.conv2d(make(8, 64, size, size), make(64, 64, 3, 3), padding=1)
    y.backward(torch.ones_like(y))
torch.cuda.synchronize()
"""


def run_pytorch(log, settings, **variables):
    """Gives the engine and the knobs of each operation."""
    command = [sys.executable, "-c", CONVOLUTIONS, settings]
    subprocess.run(command, env=logging_into(log) | variables, check=True)
    return [choice_of(operation) for operation in summary(log)["operations"]]


def choice_of(entry):
    return entry["engine"], entry["knobs"]


@needs_torch
@pytest.mark.parametrize("settings", ["usual", "strict"])
def test_pytorch_takes_the_engines_that_were_foretold(on_gpu, tmp_path, settings):
    log, errata = tmp_path / "cudnn.log", tmp_path / "errata.json"
    before = run_pytorch(log, settings)
    log.write_text(logs.with_failed_executions(log.read_text(), 4))
    calls = [operation["call"] for operation in summary(log)["operations"]]

    result = on_gpu("--sweep", "--errata", errata, log)["errata"]
    changes = {
        change["call"]: (settings == "strict" and change["after_if_strict"]) or change["after"]
        for change in result["changes"]
    }
    assert set(calls[:4]) <= set(changes), result
    assert all(after["works"] and after["ratio"] <= 1 for after in changes.values())
    assert result["seconds_before"] > 0 and result["seconds_after"] > 0

    after = run_pytorch(log, settings, CUDNN_ERRATA_JSON_FILE=str(errata))
    assert after == [
        choice_of(changes[call]) if call in changes else choice
        for call, choice in zip(calls, before, strict=True)
    ]
    assert all(old[0] != new[0] for old, new in zip(before[:4], after[:4], strict=True))


@pytest.mark.alone  # It takes more than half of an H100's memory.
def test_file_names_the_engine_that_gets_a_large_convolution_wrong(cudnn, tmp_path):
    # The library under test is tried first, and then the system's.
    for library in (cudnn, []):
        if replay(*library, SAMPLES / "wrong_shape.log")["here"]["cudnn_version"].startswith(
            "9.14."
        ):
            break
    else:
        pytest.skip("there is no cuDNN 9.14")
    errata = tmp_path / "errata.json"
    result = replay(*library, "--sweep", "--errata", errata, REAL / "conv3d_large")
    assert result["verdict"] == "failed"
    own = [
        r for r in json.loads(errata.read_text())["rules"] if r["rule_id"].startswith("cudnnlog")
    ]
    assert (own[0]["operation"], own[0]["engine"]) == ("ConvFwd", 23)
    assert own[0]["cudnn_version_start"] <= 91400 < own[0]["cudnn_version_end"]
    (change,) = result["errata"]["changes"]
    assert (change["before"]["engine"], change["before"]["works"]) == (23, False)
    assert change["before"]["ratio"] > 1 and change["before"]["seconds"] > 0
    assert change["after"]["works"] and change["after"]["ratio"] <= 1
    assert change["after"]["engine"] not in [rule["engine"] for rule in own]


def test_healthy_log_gets_no_file(on_gpu, tmp_path):
    result = on_gpu("--errata", tmp_path / "errata.json", SAMPLES / "convolution_graph.log")
    assert (result["exit"], result["errata"]["file"], result["errata"]["rules"]) == (0, None, [])
    assert not list(tmp_path.iterdir())


def test_attention_gets_a_switch_instead_of_a_file(on_gpu, tmp_path):
    log = logs.with_failed_executions(unpack(CORPUS / "h200/sdpa_causal.log.zst").decode(), 1)
    result = on_gpu("--errata", tmp_path / "errata.json", "-", stdin=log)["errata"]
    assert result["file"] is None and not list(tmp_path.iterdir())
    (failure,) = result["not_helped"]
    assert failure["cause"] == "attention" and "enable_cudnn_sdp(False)" in failure["advice"]
