"""Calls that are known only from a framework's message or from cudnn-frontend's log."""

import pytest

from support import DATA, problems, report, summary

MESSAGES = DATA / "messages"
FRONTEND = DATA / "frontend"
CONVOLUTIONS = pytest.mark.parametrize(
    ("name", "calls"), [("xla", 2), ("onnxruntime", 1), ("tensorflow", 3)]
)
VERSIONS = pytest.mark.parametrize("version", ["1.15", "1.35"])


@CONVOLUTIONS
def test_message_replays_and_is_right(on_gpu, name, calls):
    result = on_gpu("--check", MESSAGES / f"{name}-convolution.txt")
    assert result["verdict"] == "not_reproduced", problems(result)
    assert result["outcomes"]["not_reproduced"] == calls


@CONVOLUTIONS
def test_exported_message_makes_the_described_calls(run_exported, tmp_path, name, calls):
    message = MESSAGES / f"{name}-convolution.txt"
    done = run_exported(message)
    assert done.returncode == 0, done.stdout + done.stderr
    made = summary(tmp_path / "own.log")["operations"]
    assert len(made) == calls
    for own, described in zip(made, summary(message)["operations"], strict=True):
        for key in ("kind", "tensors", "parameters"):
            assert own[key] == described[key]


def test_message_is_swept(on_gpu):
    [sweep] = on_gpu("--sweep", MESSAGES / "onnxruntime-convolution.txt")["sweeps"]
    assert len(sweep["choices"]) > 2


def test_fused_message_of_pytorch(on_gpu):
    result = on_gpu("--check", MESSAGES / "pytorch-fused.txt")
    assert result["verdict"] == "not_reproduced", problems(result)


def test_every_convolution_of_an_xla_module(on_gpu):
    result = on_gpu("--check", MESSAGES / "xla-module.txt.zst")
    assert (result["verdict"], result["outcomes"]["ok"]) == ("ok", 9), problems(result)


def test_failure_that_the_message_does_not_name_is_reduced_but_not_reproduced(cudnn, tmp_path):
    message, small = tmp_path / "message.txt", tmp_path / "small.log"
    text = (MESSAGES / "pytorch-no-status.txt").read_text()
    message.write_text(text.replace("algorithm: 1", "algorithm: 3"))  # cuDNN never had this one
    result = report("reduce", *cudnn, message, "-o", small)
    assert result["failure"]["outcome"] == "failed"
    reduced = summary(small)
    assert reduced["remade"] == "described"
    assert reduced["failures"][0]["status"] == "CUDNN_STATUS_NOT_SUPPORTED"
    assert reduced["operations"][0]["tensors"][0]["dims"] == [2, 4, 9, 9]


@VERSIONS
def test_frontend_graphs_replay_and_are_right(on_gpu, version):
    result = on_gpu("--check", FRONTEND / f"graphs-{version}-fe.log.zst")
    outcomes = result["outcomes"]
    assert (outcomes["ok"], outcomes["skipped"], outcomes["failed"]) == (12, 2, 0), problems(result)


@VERSIONS
def test_graph_without_an_engine_is_reproduced(on_gpu, version):
    result = on_gpu("--calls", "2", FRONTEND / f"refused-{version}-fe.log.zst")
    assert result["verdict"] == "reproduced", problems(result)
