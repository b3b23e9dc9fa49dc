"""Logged failures come out as what they are."""

import pytest

from support import CORPUS, corpus_file, messages, plan, problems


@pytest.fixture(
    params=["failures/half_bwd_filter_algo1-v7605.log", "reported/half_bwd_filter_algo1-v7402.log"]
)
def old_log(request):
    return corpus_file(request.param)


def test_old_workspace_is_adapted(on_gpu, old_log):
    result = on_gpu("--verify-log", old_log)
    assert not result["results"], problems(result)
    assert (result["verdict"], result["exit"]) == ("ok", 0)
    assert result["functions"]["cudnnConvolutionBackwardFilter"] == 1
    assert result["functions"] == plan(old_log)["functions"]
    assert "larger workspace" in messages(result["adapted"])
    assert "2,754,704" in messages(result["adapted"])
    assert any("7.x log records no status" in note for note in result["notes"])


def test_old_workspace_fails_when_strict_and_is_not_called_reproduced(on_gpu, old_log):
    result = on_gpu("--strict", old_log)
    assert (result["verdict"], result["exit"], result["adapted"]) == ("failed", 1, [])
    [failure] = result["results"]
    assert failure["function"] == "cudnnConvolutionBackwardFilter"
    assert failure["outcome"] == "failed"
    assert failure["status"].startswith("CUDNN_STATUS_BAD_PARAM")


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
def test_failure_is_reproduced(on_gpu, name):
    result = on_gpu(CORPUS / "failures" / f"{name}.log")
    assert (result["verdict"], result["exit"]) == ("reproduced", 1), problems(result)
    assert result["adapted"] == []


@pytest.mark.parametrize("name", ["sticky_error.log.zst", "sticky_error-legacy.log"])
def test_fault_from_outside_cudnn_is_not_reproduced(on_gpu, name):
    result = on_gpu(CORPUS / "failures" / name)
    assert (result["verdict"], result["exit"]) == ("not_reproduced", 0), problems(result)
    assert "cause probably lies before the call" in messages(result["results"])


def test_lack_of_memory_is_not_reproduced_on_a_free_gpu(on_gpu):
    result = on_gpu(CORPUS / "failures/out_of_memory_in_backward.log.zst")
    assert result["verdict"] == "not_reproduced", problems(result)
