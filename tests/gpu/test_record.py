"""record round PyTorch."""

import subprocess
import sys

from support import BUILD, needs, problems, run, summary

pytestmark = needs("torch")

TRAINING = """
import torch
net = torch.nn.Sequential(torch.nn.Conv2d(8, 8, 3), torch.nn.BatchNorm2d(8)).cuda()
for _ in range(200):
    net(torch.ones(4, 8, 16, 16, device="cuda")).sum().backward()
torch.cuda.synchronize()
"""


def record(tmp_path, options, launcher, script=TRAINING):
    (tmp_path / "train.py").write_text(script)
    words = [BUILD / "cudnnlog", "record", "-o", tmp_path / "logs", *options, "--", sys.executable]
    return subprocess.run(
        [*words, *launcher, tmp_path / "train.py"], capture_output=True, text=True
    )


def test_ranks_come_apart_with_their_machine_and_libraries(tmp_path, here):
    torchrun = [
        "-m",
        "torch.distributed.run",
        "--master-addr",
        "127.0.0.1",
        "--nproc-per-node",
        "2",
    ]
    done = record(tmp_path, [], torchrun)
    assert done.returncode == 0, done.stderr
    result = summary(tmp_path / "logs")
    (recording,) = result["recordings"]
    assert result["functions"]["cudnnBatchNormalizationBackwardEx"] == 400
    assert (result["damage"], recording["exit_status"]) == ([], 0)
    assert here["device"] in recording["devices"] and recording["driver"]
    names = " ".join(recording["libraries"])
    assert all(
        name in names for name in ("libcudnn.so", "libcudnn_graph", "libcuda.so", "libcudart")
    )
    assert run("diff", tmp_path / "logs").returncode == 0


def test_what_keep_leaves_of_a_killed_run_replays(tmp_path, on_gpu):
    done = record(tmp_path, ["--keep", "200K"], [], TRAINING + "import os; os.kill(os.getpid(), 9)")
    assert done.returncode == -9
    assert summary(tmp_path / "logs")["recordings"][0]["bytes_left_out"] > 1_000_000
    result = on_gpu(tmp_path / "logs")
    assert result["verdict"] == "ok", problems(result)
    assert result["functions"]["cudnnBackendExecute"] > 2


def test_version_names_the_driver_and_the_gpu(here):
    said = run("--version").stdout
    assert "for CUDA up to" in said and here["device"]["name"] in said
