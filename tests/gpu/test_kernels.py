"""A replay launches the kernels that PyTorch launched."""

import subprocess
import sys

import pytest

from support import INPUTS, logging_into, needs, problems

pytestmark = [
    needs("torch"),
]

CONVOLUTIONS = ["conv3d_half", "resnet18_amp", "resnet18_fp32", "dilated_conv3d", "fused_conv"]
OTHERS = [
    "lstm",
    "gru_packed",
    "sdpa_causal",
    "sdpa_dropout",
    "ctc_and_sampler",
    "mobilenet_bf16",
    "resnet50_amp",
]


@pytest.mark.parametrize(
    ("workload", "api"),
    [(name, "graph") for name in CONVOLUTIONS + OTHERS] + [(n, "legacy") for n in CONVOLUTIONS],
)
def test_kernels_equal_pytorchs(on_gpu, tmp_path, workload, api):
    log, theirs, ours = tmp_path / "cudnn.log", tmp_path / "pytorch.txt", tmp_path / "replay.txt"
    environment = logging_into(log) | {"TORCH_CUDNN_V8_API_DISABLED": str(int(api == "legacy"))}
    subprocess.run(
        [sys.executable, INPUTS / "workloads.py", workload, theirs], env=environment, check=True
    )
    result = on_gpu("--kernels", ours, log)
    assert not result["results"], problems(result)
    assert (result["verdict"], result["adapted"]) == ("ok", [])
    assert theirs.read_text()
    assert ours.read_text().splitlines() == theirs.read_text().splitlines()
